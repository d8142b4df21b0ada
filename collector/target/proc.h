/* Other processes, through /proc. Silent; a process that is gone gives -ESRCH. */
#ifndef TARGET_PROC_H
#define TARGET_PROC_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* A visitor's result other than 0 ends the visit and is returned from it. */
int proc_visit(int (*visit)(pid_t pid, void *context), void *context);

/* The rest of the first line of /proc/PID/`file` that starts with `label`. */
int proc_field(pid_t pid, const char *file, const char *label, char *value, size_t size);

pid_t proc_parent(pid_t pid); /* 0 if unknown */
bool proc_is_running(pid_t pid);
bool proc_is_headless(pid_t pid); /* running, though its first thread has exited */

/* Executable pages of a file. */
struct mapping {
    uint64_t start;
    uint64_t end;
    uint64_t offset;
    uint64_t inode;
    const char *path;
};

int proc_visit_mappings(pid_t pid, int (*visit)(const struct mapping *mapping, void *context),
                        void *context);

/* An O_PATH descriptor of the very file that is mapped, or a negative errno: -ESTALE
 * if no path that we may follow leads to it, and we lack the privileges to do without. */
int proc_open_mapped(pid_t pid, const struct mapping *mapping);

/* All of the bytes, or an error. The process is neither stopped nor woken. */
int proc_read_memory(pid_t pid, uint64_t address, void *into, size_t size);

#endif
