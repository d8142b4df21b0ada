/* A block's named totals since an earlier snapshot. */
#ifndef LAYOUT_TOTALS_H
#define LAYOUT_TOTALS_H

#include "layout/decoding.h"

/* Adds to `totals` a row for each region, with the keys of region_key(). `start` may be NULL.
 * For a block that was in use, no counter is higher than it had been when the reading ended.
 * Returns as result_add(). */
int totals_between(struct decoding *decoding, const struct snapshot *start,
                   const struct snapshot *latest, struct result *totals);

#endif
