/* What each thread was doing when, and where in its code.
 *
 * A timeline is a list of spans. It starts with one for each sample and each wait, and keeps within
 * its limits by giving up, in this order: exact times, the least busy threads' own rows, and the
 * stacks of the lightest spans. No time is ever dropped, so a thread's spans add up to its rows of
 * time.cpu_ns and wait.ns. Time that no sample saw is in no thread's row, and in no span. */
#ifndef MODEL_TIMELINE_H
#define MODEL_TIMELINE_H

#include "model/reason.h"
#include "model/stack.h"

/* Of a settled timeline. */
#define TIMELINE_SPANS_LIMIT 40000
#define TIMELINE_THREADS_LIMIT 128 /* and the pool */
#define TIMELINE_DETAILS_LIMIT 4096
#define TIMELINE_TEXT_LIMIT 1024 /* bytes of a detail or a name */
#define TIMELINE_END_LIMIT_US (1ULL << 53)

/* A thread is in one at a time. Those before STATE_WAITING add up to time.cpu_ns. */
enum thread_state {
    STATE_RUNNING, /* without the GIL, or in a Python that has none */
    STATE_HOLDING_GIL,
    STATE_COLLECTING,
    STATE_COUNTING, /* vmtally's own time, which has no stack and belongs in no share */
    STATE_WAITING,  /* plus an enum reason */
    STATES = STATE_WAITING + REASONS
};

/* Its word in JSON, and its text for people. */
struct reason_names state_names(enum thread_state state);

/* The counter that its time is part of. */
const char *state_counter(enum thread_state state);

/* A thread spent `ns` in one state and at one stack, somewhere between two times. Take that as
 * spread evenly: a part of the span has that part of `ns`.
 *
 * A thread's spans can overlap, since a sample stands for a whole period and a span can be made of
 * many. So over a short time they can add up to more or less than that time. */
struct timeline_span {
    uint64_t from_us, to_us; /* since the start; from_us < to_us <= length_us */
    uint64_t ns;
    const struct stack *stack; /* of the result's own table, or NULL */
    const char *detail;        /* of a wait, as in its row; otherwise "" */
    uint32_t thread;           /* its index */
    enum thread_state state;
};

/* The pool has the tid 0. It stands for all threads without a row, so many of its spans overlap. */
struct timeline_thread {
    uint32_t pid, tid;
    const char *name; /* "" if unknown */
    bool is_pooled;   /* private */
};

/* In a result that has been through a view it is settled: the threads are in order of pid and tid
 * with the pool last, each has a span, and the spans are in order of thread and `from_us`. */
struct timeline {
    uint64_t start_us; /* since 1970 */
    uint64_t length_us;
    uint64_t resolution_us; /* like spans within so much time may have been made one */
    struct timeline_thread *threads;
    size_t thread_count;
    struct timeline_span *spans;
    size_t span_count;

    /* Private. */
    struct stacks *stacks;
    struct interner details, names, identities;
};

#define FOR_EACH_SPAN(timeline)                                                                    \
    for (struct timeline_span *span = (timeline)->spans;                                           \
         (size_t)(span - (timeline)->spans) < (timeline)->span_count; span++)

/* The table of stacks is the result's, and is only borrowed. NULL is fine to free. */
struct timeline *timeline_new(struct stacks *stacks, uint64_t start_us);
void timeline_free(struct timeline *timeline);

/* Gives the index of the thread, or of the pool if there are too many. */
uint32_t timeline_add_thread(struct timeline *timeline, struct timeline_thread thread);

/* The stack may be of any table, and the detail may be NULL. The timeline grows to hold it. */
void timeline_add(struct timeline *timeline, struct timeline_span span);

/* Each may be NULL, may change what it is given, and returns whether to keep that. */
struct timeline_filter {
    bool (*thread)(void *context, struct timeline_thread *thread);
    bool (*span)(void *context, struct timeline_span *span);
    void *context;
};

/* Adds one timeline to another, each at its own time. The filter may be NULL. */
void timeline_add_all(struct timeline *into, const struct timeline *from,
                      const struct timeline_filter *filter);

/* Nothing can be added afterwards. */
void timeline_settle(struct timeline *timeline);

#endif
