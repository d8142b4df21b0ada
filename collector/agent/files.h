/* The agent's files: where ours are, and how another process comes to read them. Silent. */
#ifndef AGENT_FILES_H
#define AGENT_FILES_H

#include <limits.h>
#include <stdbool.h>
#include <sys/types.h>

/* The folder and the library that were built or installed with this program. */
int files_folder(char path[PATH_MAX]);
int files_library(char path[PATH_MAX]);

/* In the process that is about to become COMMAND. That is how the agent gets into it. */
void files_add_to_pythonpath(void);

/* Whether `user` can read the file at `path`, which has no symlinks, and nobody can replace it
 * who could not replace this program or become that user. With `everyone`, all must be able to
 * read it. */
bool files_are_safe(const char *path, uid_t user, bool everyone);

/* Makes a file that everyone can read. It appears whole or not at all. */
int files_write(int folder, const char *name, const void *bytes, size_t size, bool replace);
int files_copy_library(int folder, bool replace);

/* The paths are as the process sees them. */
struct delivery {
    char script[PATH_MAX];
    char library[PATH_MAX];
    int library_fd; /* O_PATH, for the caller to close */
};

/* Puts the script that loads the agent where the process can read it and no other user can
 * replace it; and likewise a copy of the library, unless ours will do. They stay there, since a
 * blocked process may read them long after we have gone. -EROFS if there is no such place. */
int files_deliver(pid_t pid, struct delivery *delivery);

#endif
