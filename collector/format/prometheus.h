/* Running totals in Prometheus's text format. */
#ifndef FORMAT_PROMETHEUS_H
#define FORMAT_PROMETHEUS_H

#include <stdio.h>

#include "model/result.h"

#define PROMETHEUS_ROWS 200

/* Adds a result to the running `totals`, which start empty. The first `row_limit`
 * keys get series and keep them, so no series ever falls; later keys count as
 * unattributed. Opcode pairs, which would be thousands of series, are left out. */
int prometheus_add(struct result *totals, const struct result *result, size_t row_limit);

/* Returns 0 or -ENOMEM. */
int prometheus_print(FILE *out, const struct result *totals);

#endif
