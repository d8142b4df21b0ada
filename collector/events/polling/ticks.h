/* A process's samples of running threads, until its CPU clocks say how much time they stand for.
 *
 * To give each sample the time since the last would favour the end of each spell of work. So they
 * are kept for up to a second, and then share that time evenly. */
#ifndef EVENTS_POLLING_TICKS_H
#define EVENTS_POLLING_TICKS_H

#include "events/stream.h"

/* Start from the two periods. */
struct ticks {
    uint64_t period_ns; /* each weight is a multiple of it */
    uint64_t poll_ns;   /* from one poll to the next, which is no less */
    int64_t shared_ns;  /* CPU time that no one thread's samples will get, and none has got yet */
    struct kept_tick *items;
    size_t count;
};

/* Of one thread. */
struct tick_account {
    uint64_t clock_ns; /* up to which its time has been dealt with */
    int64_t owed_ns;
};

/* A sample that is not fair gets time only where the fair ones are too few. */
void ticks_add(struct ticks *ticks, const struct event_record *event, bool is_fair);

/* Gives a thread's samples its own time up to `clock_ns`. If that is too little to be sure of a
 * sample, it shares with the like and with the threads that no poll has seen. */
void ticks_weigh_thread(struct ticks *ticks, uint32_t tid, struct tick_account *account,
                        uint64_t clock_ns);

/* After that, and once `shared_ns` has got the growth of the process's clock. Sends all. */
void ticks_send(struct ticks *ticks, record_visitor *visit, void *context);

#endif
