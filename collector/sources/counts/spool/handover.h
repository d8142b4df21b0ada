/* The ledger's supply without BPF: COMMAND's processes hand over their blocks through a spool.
 * Functions that return int report their own failure. */
#ifndef SOURCES_COUNTS_SPOOL_HANDOVER_H
#define SOURCES_COUNTS_SPOOL_HANDOVER_H

#include "sources/counts/ledger.h"

struct handover;

/* Gives the ledger its feed and its binaries. COMMAND must still be held, and `ours` is what we
 * would ask of an interpreter of this release. Close it even after a failure. */
int handover_open(const struct target_options *target, pid_t command, const struct request *ours,
                  struct ledger *ledger, struct handover **handover);
void handover_close(struct handover *handover); /* after the ledger; NULL is fine */

/* Call handover_update() when this is readable, or at that time, and with `last` at the end. */
int handover_fd(const struct handover *handover);
uint64_t handover_due(const struct handover *handover);
void handover_update(struct handover *handover, bool last);
void handover_settle(struct handover *handover); /* as missed_settle() */

#endif
