/* What a thread waits for, as the detail of its wait. */
#ifndef EVENTS_WAIT_CAUSE_H
#define EVENTS_WAIT_CAUSE_H

#include "symbols/codes.h"

#define CAUSE_LOCK "lock"
#define CAUSE_CPU "cpu"
#define CAUSE_THROTTLED "cpu throttled"

/* To free. NULL unless the thread is asleep. */
char *wait_cause_name(const struct wait_record *record);

/* The same for an event with EVENT_WAITS_FOR_GIL, which knows better. */
char *wait_cause_of_gil(const struct event_record *event, const struct codes *codes);

const char *wait_cause_call_name(int64_t number); /* NULL for a rare system call */

bool wait_cause_has_file(const struct wait_record *record);    /* its name would need one */
uint64_t wait_cause_futex(const struct wait_record *record);   /* 0 if it waits on none */
bool wait_cause_has_timeout(const struct wait_record *record); /* of a futex */

#endif
