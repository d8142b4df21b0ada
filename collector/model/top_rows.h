/* Puts the rows of a result in order, and leaves out the small ones. */
#ifndef MODEL_TOP_ROWS_H
#define MODEL_TOP_ROWS_H

#include "model/result.h"

/* Frees `from`, and gives a result with its totals and its rows, largest first. Unless `top` is 0,
 * it keeps that many, and as many again by each counter that has a table of its own. */
struct result *top_rows_keep(struct result *from, size_t top);

#endif
