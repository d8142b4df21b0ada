/* From what a process has counted to totals and rows. No privileges, and no trust. */
#ifndef LAYOUT_DECODE_H
#define LAYOUT_DECODE_H

#include "layout/decoding.h"

#define DECODE_ROWS_LIMIT 500000 /* of a result; what would need more is unattributed */

/* How much of one block has been accounted for. All zeros is a block that has counted nothing.
 *
 * Totals are always worked out from the start, and what has been delivered is subtracted. So the
 * error of reading a running process is made good by the next reading, and never adds up. */
struct baseline {
    struct snapshot *start;   /* what the block held when counting began */
    struct snapshot *last;    /* its header and rows at the last reading */
    struct result *delivered; /* the totals so far, by region */
};

/* Takes the snapshot, and counts from there. */
void baseline_restart(struct baseline *baseline, struct snapshot *start);
void baseline_clear(struct baseline *baseline);

/* Takes `latest`, adds what has been counted since the baseline, and moves that up unless the block
 * is `retired`: it will never change or be read again. Returns as result_add(). */
int decode_block(struct decoding *decoding, struct baseline *baseline, struct snapshot *latest,
                 bool retired);

/* Adds hits from the per-event lane. */
int decode_hits(struct decoding *decoding, enum vmt_probe probe, uint64_t hits);

/* The block's script, to be freed; NULL if it has none. */
char *decode_script(const struct snapshot *snapshot);

#endif
