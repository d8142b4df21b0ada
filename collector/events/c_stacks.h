/* Copies the C stack of a thread that a listing has found, as BPF does for an event. */
#ifndef EVENTS_C_STACKS_H
#define EVENTS_C_STACKS_H

#include "native_records.h"

/* To free; NULL if it is running. `machine` is only where it last entered the kernel, so the copy
 * is of no use if it has run since. */
struct native_record *c_stack_copy(const struct wait_record *thread, const struct machine *machine);

/* To free. Waits for the thread to run, and gives NULL if it does not soon. */
struct native_record *c_stack_sample(const struct wait_record *thread,
                                     const struct machine *machine);

#endif
