/* A block's rows by function, line, detail, thread and stack since an earlier snapshot. */
#ifndef LAYOUT_SITES_H
#define LAYOUT_SITES_H

#include "layout/decoding.h"

/* Adds the growth of each site to `rows`, but never more than `totals` has for its region and
 * counter. A site grows before its total does, and is read after it. What must wait for its total
 * is taken out of `now`, so that it counts as growth next time. `before` may be NULL.
 * Returns as result_add(). */
int sites_between(struct decoding *decoding, const struct snapshot *before, struct snapshot *now,
                  const struct result *totals, struct result *rows);

#endif
