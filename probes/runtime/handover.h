/* Gives the block to collectors: through the flush probe, and through the spool if there is one.
 * With a spool the process does what a collector's BPF programs would: it raises its own
 * semaphores, and copies its own block. Nothing here changes errno. */
#ifndef RUNTIME_HANDOVER_H
#define RUNTIME_HANDOVER_H

#include <vmtally/protocol.h>

/* It does not need the lock. */
void vmt_hand_over(enum vmt_flush why);

#endif
