/* Prometheus's running totals, with their label sets kept within bounds. */
#ifndef PRESENT_FORMATS_PROMETHEUS_TOTALS_H
#define PRESENT_FORMATS_PROMETHEUS_TOTALS_H

#include "model/result.h"

#define PROMETHEUS_ROWS 200

/* Adds a result to the running `totals`, which start empty. The first `row_limit`
 * keys get series and keep them, so no series ever falls; later keys count as
 * unattributed. Opcode pairs, which would be thousands of series, are left out. */
int prometheus_add(struct result *totals, const struct result *result, size_t row_limit);

/* Adds at 0 each counter that the totals cover, but for the breakdowns: most of those
 * never occur. */
int prometheus_add_zeros(struct result *totals);

#endif
