/* Most waiting is idleness: a pool's worker, a listening socket, an empty event loop. This tells
 * from it the waits that delay work, which are called delays, by how each thread and task behaves.
 */
#ifndef EXPLAIN_DELAYS_H
#define EXPLAIN_DELAYS_H

#include "explain/charges.h"

/* Marks the waits that are delays, and fills in each line's `calls` and the charges' `wall`. */
void delays_find(struct charges *charges);

/* Whether a delay is for an answer from outside the process, as far as can be told. */
bool delay_is_call(const struct charge *charge);

/* Whether the calls that are charged to the line are slow at their other end, on the whole. */
bool delays_are_slow_calls(const struct line *line, bool of_tasks);

#endif
