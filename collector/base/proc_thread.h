/* One thread of another process, through /proc. Silent; one that is gone gives -ESRCH. */
#ifndef BASE_PROC_THREAD_H
#define BASE_PROC_THREAD_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#define THREAD_NAME_SIZE 16

struct proc_thread {
    pid_t pid;
    pid_t tid;
    int accounts_fd; /* -1 to open that file for each reading */
};

/* The scheduler's accounts of a thread. While it is on a CPU, `cpu_ns` is behind by up to a tick of
 * the scheduler's; and while it is queued for one, `ready_ns` stands still. */
struct thread_accounts {
    uint64_t cpu_ns;
    uint64_t ready_ns;
    uint64_t arrivals; /* on a CPU */
};

struct thread_status {
    char state; /* as ps(1) shows it */
    char name[THREAD_NAME_SIZE];
    uint32_t own_tid; /* in its own PID namespace */
    uint64_t sleeps;
    uint64_t preemptions;
};

/* Makes proc_thread_accounts() quick, and safe from a reused ID, if we have a descriptor left. */
struct proc_thread proc_thread_open(pid_t pid, pid_t tid);
void proc_thread_close(const struct proc_thread *thread);

int proc_thread_accounts(const struct proc_thread *thread, struct thread_accounts *accounts);
int proc_thread_status(const struct proc_thread *thread, struct thread_status *status);

/* The system call in which it sleeps, or -1 for none. -EAGAIN if it does not sleep. */
int proc_thread_call(const struct proc_thread *thread, long long *number, uint64_t arguments[4]);

/* When it last ran, by clock_now(); 0 if the kernel does not say. Each CPU has a clock of its own
 * for this, so it is right only for a thread that ran on ours. */
uint64_t proc_thread_left_cpu(const struct proc_thread *thread);

/* An address less than a page above its pthread_self(), or 0. */
uint64_t proc_thread_pointer(const struct proc_thread *thread);

/* The processes that it has started. A kernel may lack that list. */
void proc_thread_visit_children(const struct proc_thread *thread,
                                void (*visit)(pid_t child, void *context), void *context);

#endif
