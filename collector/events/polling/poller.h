/* Makes the event stream without BPF. At random moments it polls the targets' threads in /proc, and
 * reads the frames of those that have run. No thread is stopped, traced or signalled.
 *
 * It misses a CPython in a library that is not named libpython*. With 3.9 and 3.10 on musl, it
 * cannot match threads with their frames. */
#ifndef EVENTS_POLLING_POLLER_H
#define EVENTS_POLLING_POLLER_H

#include "events/waiters.h"

struct poller_plan {
    const struct stream_plan *stream;
    struct targets *targets;
    struct processes *processes;

    /* Gets the records that BPF would send, but for those of waits. Frames name reader_codes(). */
    record_visitor *visit;
    void (*on_denial)(void *context, struct process *process);
    void *context;
};

struct poller;

/* Reports its own failure. Call poller_close() even then; NULL is fine. */
int poller_open(const struct poller_plan *plan, struct poller **poller);
void poller_close(struct poller *poller);

struct filter *poller_filter(struct poller *poller);

/* Once the list has the processes that are running. `waiters` is NULL without TRIGGER_SWITCH. */
void poller_start(struct poller *poller, struct waiters *waiters);

uint64_t poller_due(const struct poller *poller);
void poller_update(struct poller *poller);

/* Polls, and sends the ticks that it has kept. */
void poller_deliver(struct poller *poller);

/* It leaves the waiters alone after this, and does nothing more. */
void poller_stop(struct poller *poller);

#endif
