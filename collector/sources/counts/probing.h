/* The ledger's supply with BPF: probes in each interpreter file that the targets turn up.
 * Functions that return int report their own failure. */
#ifndef SOURCES_COUNTS_PROBING_H
#define SOURCES_COUNTS_PROBING_H

#include "sources/counts/ledger.h"

struct probing_plan {
    const struct target_options *target;
    struct targets *targets;
    struct ledger *ledger;      /* it gets its feed, its kernel and its binaries */
    const struct request *ours; /* what we would ask of an interpreter of this release */
    unsigned buffer_mb;         /* for snapshots; 0 to size it from the selection */
};

struct probing;

uint32_t probing_mark_wants(const struct request *ours);

/* Loads the programs and places the probes. Close it even after a failure. */
int probing_open(const struct probing_plan *plan, struct probing **probing);
void probing_close(struct probing *probing); /* NULL is fine */

/* Call it after each targets_wait(), and with `last` at the end. */
void probing_update(struct probing *probing, bool last);

#endif
