/* Without BPF, the process does what a collector's BPF programs would: it raises its own
 * semaphores, and at each flush copies its block, into the spool. Nothing here changes errno, or
 * does anything in a process that has no spool. */
#ifndef RUNTIME_HANDOVER_H
#define RUNTIME_HANDOVER_H

#include <stdbool.h>

bool vmt_hands_over(void);

/* `why` is an enum vmt_flush. It does not need the lock. */
void vmt_hand_over(int why);

#endif
