/* The blind spot of counts is work inside C. Only a region's CPU time shows it, and a slowdown is
 * a rise in that time which is far beyond noise. */
#ifndef COMPARE_SLOWDOWNS_H
#define COMPARE_SLOWDOWNS_H

#include "compare/change.h"
#include "compare/pairing.h"

#define SLOWDOWNS_COUNTER "region.cpu_ns"

/* Whether both sides have the times to tell. The pairing may be NULL. */
bool slowdowns_are_visible(const struct pairing *pairing);

/* Lists them by region, whatever a view would hide. Each side's times are over its divisor. */
void slowdowns_find(const struct pairing *pairing, const long double divisors[SIDES],
                    struct changes *found);

/* Whether any of them is a part of this row. NULL stands for the totals. */
bool slowdowns_touch(const struct changes *found, const struct key *key);

/* Whether this row is a region that was slower in each of several runs, by more than any noise. */
bool slowdowns_fail(const struct pairing *pairing, const struct key *key);

void slowdowns_warn(const struct changes *found, struct problems *problems);

#endif
