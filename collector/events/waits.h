/* Makes an event of each wait, from the wait_records of BPF and from listings.
 *
 * Most waits have a place from the event at their start. Where BPF has had to leave that out, we
 * list the threads now and then, which finds the long waits, and the rest are shared out by
 * samples. */
#ifndef EVENTS_WAITS_H
#define EVENTS_WAITS_H

#include "events/waiters.h"
#include "model/result.h"

struct waits;

struct waits *waits_new(const struct waits_plan *plan);
void waits_free(struct waits *waits); /* NULL is fine */

struct waiters *waits_waiters(struct waits *waits); /* for the poller to charge */

/* For a process that was running before the stream was. */
void waits_begin(struct waits *waits, struct process *process);

void waits_add_record(struct waits *waits, const struct wait_record *record);
void waits_add_event(struct waits *waits, const struct event_record *record,
                     const struct codes *codes, const struct c_stack *c_stack);

/* Call waits_update() at that time. Both it and waits_settle() read the ring. */
uint64_t waits_due(const struct waits *waits);
void waits_update(struct waits *waits);

/* Gives the events of all waiting up to now, and warns of any that was missed. */
void waits_settle(struct waits *waits, struct result *result);

#endif
