/* Resolving an output path without trusting other users' symlinks. */
#ifndef BASE_ENTRY_H
#define BASE_ENTRY_H

#include <limits.h>
#include <stdbool.h>
#include <sys/stat.h>

/* A name in a folder that is held open, so nobody can swap what lies above it. */
struct entry {
    int folder; /* an O_PATH descriptor, for the caller to close */
    char name[NAME_MAX + 1];
    bool exists;
    struct stat status; /* if it exists; a symlink only if it is one of /proc's own */
};

/* Whether a file of this owner was put there by us or by root. */
bool entry_trusts(uid_t owner);

/* Follows only trusted symlinks. Returns 0 or a negative errno: -EXDEV for another
 * user's symlink, whose name is then in `entry`. */
int entry_find(const char *path, struct entry *entry);

#endif
