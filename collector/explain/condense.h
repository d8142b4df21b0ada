/* Counting by stack gives a row for every path that a program ever takes, and most say nothing. */
#ifndef EXPLAIN_CONDENSE_H
#define EXPLAIN_CONDENSE_H

#include "model/result.h"

/* Gives a result with the same totals, sampled rows and findings. Only the largest of the other
 * rows keep their whole stacks. The rest keep the frames that a rule can use, and are added up. */
struct result *condense(const struct result *result, const struct strings *charge_to);

#endif
