/* Copies the C stack of a thread that a listing has found, as BPF does for an event. */
#ifndef EVENTS_C_STACKS_H
#define EVENTS_C_STACKS_H

#include <stdbool.h>

#include "native_records.h"

/* To free. A thread that is not asleep is sampled once, since `machine` is only where it last
 * entered the kernel. Returns NULL if it is running and cannot be sampled. */
struct native_record *c_stack_copy(const struct wait_record *thread, const struct machine *machine,
                                   bool may_sample);

#endif
