/* A block's raw counts by region and slot. */
#ifndef LAYOUT_SUMS_H
#define LAYOUT_SUMS_H

#include <vmtally/layout.h>

#include "layout/records.h"

struct sum {
    uint32_t region; /* the reference of its name; 0 unless `by_region` */
    uint32_t slot;   /* the pairs follow the tally's slots */
    uint64_t value;
};

/* Start from the first two fields. */
struct sums {
    const struct vmt_layout *layout;
    bool by_region; /* only what was counted in regions, and each apart */

    struct sum *items;
    size_t count;
    bool has_region; /* one has been entered */
    bool had_counts; /* some have been subtracted */
    bool damaged;    /* some counts could not be found */
};

/* Adds `sign` (1 or -1) times the counts of a snapshot, leaving out its pair tables unless
 * `with_pairs`. */
void sums_add(struct sums *sums, const struct records *records, int sign, bool with_pairs);

/* Leaves one item for each region and slot whose sum is above 0, in that order. */
void sums_finish(struct sums *sums);

void sums_clear(struct sums *sums);

#endif
