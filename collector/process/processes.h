/* The one list of target processes, with their threads. */
#ifndef PROCESS_PROCESSES_H
#define PROCESS_PROCESSES_H

#include "base/hash.h"
#include "event_records.h"
#include "model/key.h"
#include "process/source_roots.h"
#include "process/threads.h"
#include "target/targets.h"

#define SOURCES_LIMIT 8

/* What the event stream has told of the program that a process runs. programs.h keeps it. */
struct program {
    bool is_followed; /* if not, all the rest is zeros */
    bool has_ended;   /* it stays while it may have events */
    bool is_gone;     /* its clock could not be read */
    uint64_t clock_ns;
    bool is_python; /* announced, or so by its files, its name or its parent */
    bool is_identified;
    bool is_denied; /* we may not read the memory that would tell */

    /* From its announcement. */
    struct program_id id;
    struct cpython python;
    bool is_readable;
    char *executable; /* NULL before */
    char *script;

    bool has_joined; /* it became a target while it ran, and its sleeping threads are unseen */
    uint64_t needs_listing_until; /* some of its waits have had no event */
    void *states[SOURCES_LIMIT];  /* see source_state() */
};

/* A name that a process has had, and the ID under which it was looked up. */
struct cgroup_name {
    uint64_t id;
    char *text;
};

struct process {
    pid_t pid;
    /* It is in the list while it has either. They come by two rings, and so not in step. */
    struct program program;
    struct account *account; /* of its counts, or NULL */

    struct cgroup_name cgroup; /* at its last event */
    bool is_admitted;          /* it has been counted, or announced as readable */
    bool has_run_python;       /* since the last result */
    UT_hash_handle hh;
};

/* Start from {by, targets}. */
struct processes {
    unsigned by; /* names that no key needs are not looked up */
    const struct targets *targets;
    struct process *table; /* by PID */
    struct threads threads;
    struct source_roots roots; /* of those that were admitted, if rows have files */
    uint64_t admitted;
    uint64_t removed; /* of those that have run Python since the last result */
};

#define FOR_EACH_PROCESS(list)                                                                     \
    for (struct process *process = (list)->table; process; process = process->hh.next)

struct process *processes_find(const struct processes *processes, pid_t pid);
struct process *processes_enter(struct processes *processes, pid_t pid); /* finds or adds */
void processes_admit(struct processes *processes, struct process *process);

/* Removes a process if it has neither a program nor an account. */
void processes_prune(struct processes *processes, struct process *process);

/* Its PID has gone to a new process. */
void processes_renew(struct processes *processes, struct process *process);

bool process_runs_python(const struct process *process);
uint64_t processes_running(const struct processes *processes); /* Python, if only idly */

/* Ends a result's time, and says how many have run Python in it. */
uint64_t processes_next_interval(struct processes *processes);

/* Brings `name` up to date, if rows need it. `id` is 0 if BPF has not told us. */
void processes_name_cgroup(const struct processes *processes, pid_t pid, uint64_t id,
                           struct cgroup_name *name);

struct key processes_key(const struct processes *processes, pid_t pid,
                         const struct cgroup_name *cgroup, const char *script);

#endif
