/* Which line of a stack answers for it: the innermost of the user's, unless that only passes a call
 * on; and otherwise the innermost of a library's. */
#ifndef EXPLAIN_BLAME_H
#define EXPLAIN_BLAME_H

#include "explain/charges.h"

/* Fills in the paths. */
void blame_assign(struct charges *charges);

#endif
