/* What a command line of CPython runs, named as a process that counts would name it. */
#ifndef PROCESS_SCRIPT_H
#define PROCESS_SCRIPT_H

#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

struct script {
    char *name;     /* to free */
    bool is_worker; /* multiprocessing has started it, so it goes by its parent's name */
};

/* `arguments` are `size` bytes of words, each with its NUL. A file is looked for in `folder`. */
struct script script_of_arguments(pid_t pid, const char *arguments, size_t size,
                                  const char *folder);

/* The same from /proc. The name is NULL if that cannot be read. */
struct script script_of_process(pid_t pid);

#endif
