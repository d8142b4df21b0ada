/* What each function or line counted together with all that it called. */
#ifndef MODEL_CALLEES_H
#define MODEL_CALLEES_H

#include "model/result.h"

#define CALLEES_ROWS_LIMIT (1U << 20)

/* Adds rows to `to`, with the keys `place` instead of each stack. A count goes once to each
 * place in its stack, however often recursion repeats that. Counters without stacks are left
 * out. If `file` is not NULL, so are the places whose files do not match it. Past the
 * limit, it returns false. */
bool callees_sum(const struct result *from, unsigned place, const char *file, struct result *to);

#endif
