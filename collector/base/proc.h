/* Other processes, through /proc. Silent; a process that is gone gives -ESRCH. */
#ifndef BASE_PROC_H
#define BASE_PROC_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* A visitor's result other than 0 ends the visit and is returned from it. */
int proc_visit(int (*visit)(pid_t pid, void *context), void *context);
int proc_visit_threads(pid_t pid, int (*visit)(pid_t thread, void *context), void *context);

/* How many more descriptors the process may open, or a negative errno. */
long proc_free_descriptors(pid_t pid);

/* The rest of the first line of /proc/PID/`file` that starts with `label`. */
int proc_field(pid_t pid, const char *file, const char *label, char *value, size_t size);

/* The inode of our PID namespace, or 0 if it is the machine's. -ENOENT if /proc shows another. */
int proc_pid_namespace(uint32_t *inode);

bool proc_has_capability(unsigned capability); /* whether we do, in effect */

/* Whether /proc is mounted with hidepid, and we lack the capability that sees past it. */
bool proc_hides_others(void);

/* Fields of /proc/PID/stat. */
struct proc_stat {
    char name[16];
    char state; /* of its first thread, as ps(1) shows it */
    pid_t parent;
    pid_t group;
    pid_t session;
    uint64_t threads;
    uint64_t started; /* in ticks since the boot */
    uint64_t stack;   /* where it starts; 0 if we may not know */
    uint64_t code;    /* likewise, but 1 */
    bool has_memory;
    bool is_fork;    /* it has not called exec */
    bool is_exiting; /* its first thread is */
};

int proc_stat(pid_t pid, struct proc_stat *stat);

char *proc_executable(pid_t pid);            /* to free; empty if unknown */
pid_t proc_parent(pid_t pid);                /* 0 if unknown */
bool proc_cpu_time(pid_t pid, uint64_t *ns); /* false, leaving `ns`, if it has gone */
bool proc_is_running(pid_t pid);             /* until it is a zombie */
bool proc_goes_on(pid_t pid);     /* until it starts to exit, as freeing its memory can take long */
bool proc_is_busy(pid_t pid);     /* some thread runs, or waits for a processor or a disk */
bool proc_is_headless(pid_t pid); /* running, though its first thread has exited */

/* A thread that shows the process's memory, files and cgroup: the first, unless it has exited.
 * What follows goes through one by itself. */
pid_t proc_living_thread(pid_t pid);

/* Executable pages of a file. */
struct mapping {
    pid_t thread; /* that showed it */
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
int proc_open_mapped(const struct mapping *mapping);

/* All of the bytes, or an error. The process is neither stopped nor woken. */
int proc_read_memory(pid_t pid, uint64_t address, void *into, size_t size);

/* What to do about an -EPERM from that. */
const char *proc_read_remedy(pid_t pid);

#endif
