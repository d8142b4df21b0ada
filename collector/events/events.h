/* Reads the event stream. Its records keep the list of processes and the code objects up to date,
 * and each event goes to the sources, with its keys. */
#ifndef EVENTS_EVENTS_H
#define EVENTS_EVENTS_H

#include "events/event.h"
#include "events/stream.h"
#include "model/result.h"

struct events_plan {
    struct stream_plan stream;
    bool polls; /* /proc, in place of BPF */
    struct processes *processes;
    struct targets *targets; /* opened, and not yet started */
    struct result *const *result;

    void (*on_event)(void *context, struct event *event);
    /* A process's CPU time as a program begins; then each second, for each result and at its end.
     */
    void (*on_clock)(void *context, struct process *process, uint64_t cpu_ns, bool begins);
    void *context;
};

struct events;

/* Reports its own failure. Call events_close() even then; NULL is fine. */
int events_open(const struct events_plan *plan, struct events **events);
void events_close(struct events *events);

struct stream *events_stream(const struct events *events);
void events_start(struct events *events);

/* Call events_update() after each targets_wait(), which must end by events_due(). */
uint64_t events_due(const struct events *events);
void events_update(struct events *events, bool last);

/* The table in which a key's stack is best made. It changes with each result. */
struct stacks *events_stacks(const struct events *events);

/* Adds to a total of the result, and to its row. In a run by regions, only if the key has one. */
void events_add(struct events *events, const struct key *key, const char *counter, uint64_t value);

/* For each result: the first before the sources conclude, and the second after them. That returns
 * as result_add(). */
void events_flush(struct events *events);
int events_conclude(struct events *events);

/* Fails, with the reason, if the only CPython that ran was one that cannot be read. */
int events_check(const struct events *events);

#endif
