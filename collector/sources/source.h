/* A source puts figures into a run's results. Each is behind this table of operations. */
#ifndef SOURCES_SOURCE_H
#define SOURCES_SOURCE_H

#include "events/events.h"

#define USUAL_RATE 199 /* a prime, so that it is in step with no timer of the program's */
#define HIGHEST_RATE 10000

/* It must outlive the session, as must all that it points to. */
struct session_options {
    const struct target_options *target;
    const struct vmt_selection *selection;
    unsigned by;          /* enum by */
    bool regions;         /* count only inside regions; BY_REGION needs it */
    enum c_depth c_depth; /* of what is sampled; it needs BY_STACK */
    bool per_event;
    bool is_light;       /* by thread, stack and detail, as probes/runtime/light.h says */
    bool keeps_timeline; /* in the first result, if CPU time or waits are sampled */
    bool
        pools_threads; /* with BY_THREAD: new threads may share the rows of those that have ended */
    unsigned rate;     /* samples a second for the set `time`; 0 for the usual */
    unsigned buffer_mb;                /* for snapshots or a trace; 0 for the usual */
    const struct trace_options *trace; /* if not NULL, events are printed instead of counted */
};

/* What the sources of a session share. */
struct run {
    const struct session_options *options;
    bool has_bpf;
    struct targets *targets;
    struct processes processes;
    struct events *events; /* NULL unless a source has asked for a trigger */
    struct result *result; /* what has been measured and not yet taken */
    bool has_failed;       /* a source cannot go on, and its `check` will fail */
};

/* The start of a source's state, which is `size` bytes in all and begins as zeros. */
struct source_head {
    struct run *run;
    unsigned number; /* in the table of sources */
};

/* The operations are in the order of their use, and any may be NULL. `self` is the state. Those
 * that return int report their own failure, but for `conclude`. */
struct source {
    size_t size;

    /* Says what it needs. Neither the targets nor the events are there yet. */
    void (*plan)(void *self, struct targets_plan *targets, struct stream_plan *stream);
    int (*open)(void *self);
    void (*start)(void *self);

    uint64_t (*due)(void *self); /* the time of the next `update`, at the latest */
    void (*update)(void *self, bool last);
    void (*on_event)(void *self, struct event *event); /* of any trigger */
    void (*on_clock)(void *self, struct process *process, uint64_t cpu_ns, bool begins);

    /* Fails, with the remedy, if it has had nothing to measure. */
    int (*check)(void *self);
    /* Completes `run->result`, which covers that time. Returns as result_add(). */
    int (*conclude)(void *self, uint64_t from_ns, uint64_t to_ns);

    void (*close)(void *self); /* even if it was never opened */
};

/* What a source keeps for the program that a process runs. It begins as zeros. */
static inline void *source_state(const struct source_head *head, struct process *process,
                                 size_t size)
{
    void **state = &process->program.states[head->number];

    return *state = *state ?: memory_alloc(1, size);
}

#endif
