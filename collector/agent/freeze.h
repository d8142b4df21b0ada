/* Writing to another process, which is safe only while none of its threads runs. Silent. */
#ifndef AGENT_FREEZE_H
#define AGENT_FREEZE_H

#include <stdint.h>
#include <sys/types.h>

/* Returns 0, or a negative errno: -EAGAIN to let the process run a little and be called again. */
typedef int freeze_edit(pid_t pid, const void *context);

/* Stops every thread, calls `edit`, and lets them go on. That happens in a helper process with
 * a session of its own, so no signal to the collector leaves an edit half made or a thread
 * stopped; and `edit` cannot change our memory.
 *   -EBUSY      a debugger has the process    -EPERM  we may not trace it
 *   -ETIMEDOUT  a thread would not stop       -ESRCH  it has ended */
int freeze_and_edit(pid_t pid, freeze_edit *edit, const void *context);

/* For an edit. */
int freeze_write(pid_t pid, uint64_t address, const void *bytes, size_t size);
int freeze_set_bits(pid_t pid, uint64_t address, uint8_t bits);

/* Visits the thread states of the list whose head is at `head`, until a result is not 0. */
int freeze_visit_threads(pid_t pid, uint64_t head,
                         int (*visit)(pid_t pid, uint64_t thread, const void *context),
                         const void *context);

#endif
