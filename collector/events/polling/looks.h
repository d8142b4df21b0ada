/* Looks at one thread at each poll. One that is running gives a tick, and one that is asleep gives
 * a wait. One that has not run since the last poll costs only a reading of its accounts. */
#ifndef EVENTS_POLLING_LOOKS_H
#define EVENTS_POLLING_LOOKS_H

#include "events/polling/readings.h"
#include "events/polling/ticks.h"
#include "events/waiters.h"

#define POLL_LATE_NS 200000

/* A poll that has waited for a CPU is no longer at a random moment, but in step with the scheduler.
 */
struct poll_time {
    uint64_t due_ns; /* 0 for one that we make for ends of our own, which gives no ticks */
    bool is_on_time;
};

/* What the looks at a program's threads share. */
struct looks {
    struct program_reading program;
    struct cpython python;
    const struct stream_plan *plan;
    struct ticks ticks;
    struct waiters *waiters; /* NULL without TRIGGER_SWITCH */
    uint64_t polled_ns;      /* when the last poll was */
    const struct poll_time *time;
    bool has_past; /* the threads that are found now were there before the run or an exec */
};

/* Start from {files}. */
struct polled_thread {
    struct proc_thread files;
    struct reading last; /* of the last look that found a change; zeros before the first */
    uint32_t flags;      /* of its wait_record */
    struct tick_account account;
    uint64_t sleeps_before; /* between that look and the one before */
    uint64_t owed_ns;       /* at most, to a sleep that has ended while we were held up */
    bool has_slept;         /* and how long is not known yet */
};

/* Returns whether it has run since the last poll, or a negative errno. */
int looks_take(struct looks *looks, struct polled_thread *thread);

/* For one that has ended, or is no longer watched. */
void looks_end(struct looks *looks, struct polled_thread *thread);

#endif
