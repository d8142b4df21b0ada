/* From what a process has counted to totals and rows. No privileges, and no trust. */
#ifndef LAYOUT_DECODE_H
#define LAYOUT_DECODE_H

#include "layout/snapshot.h"
#include "model/result.h"

#define DECODE_ROWS_LIMIT 500000 /* of a result; what would need more is unattributed */

/* What to take from a block. */
struct decode_options {
    const struct vmt_selection *selection;
    unsigned by;
    bool regions;   /* only what was counted inside regions */
    bool per_event; /* not the counters that have a probe of their own */
};

/* What was amiss. */
struct findings {
    bool lost_totals;
    bool lost_rows;
    bool out_of_memory;   /* the VM was */
    bool cleared_earlier; /* sys._stats_clear() took counts that are in the baseline */
    bool has_tallies;     /* that were asked for */
    uint32_t events;      /* that were on, for anyone */
};

struct decoding {
    const struct decode_options *options;
    struct key process; /* the keys that hold for all of a process's counts */
    struct result *result;
    struct findings findings;
};

/* Adds what was counted between two snapshots of one block. Returns as result_add(). */
int decode_block(struct decoding *decoding, const struct vmt_schema *schema,
                 const struct snapshot *baseline, const struct snapshot *latest);

/* Adds hits from the per-event lane. */
int decode_hits(struct decoding *decoding, enum vmt_probe probe, uint64_t hits);

/* The block's script, to be freed; NULL if it has none. */
char *decode_script(const struct snapshot *snapshot);

#endif
