/* Which functions keep the GIL while other threads wait for it. Functions that return int give 0
 * or an error of the result's.
 *
 * Any busy thread keeps others waiting. A hog is one that mostly has to be made to give it up, or
 * often has to and spends most of its time in one function. */
#ifndef EXPLAIN_CONTENTION_H
#define EXPLAIN_CONTENTION_H

#include "explain/charges.h"

/* Blames each line for the hogs' holds there. `threads` is an empty result, which it fills for
 * contention_measure(). */
int contention_blame(const struct charges *charges, struct result *threads);

/* Gives a finding its share and its evidence. The waits behind a hog are the function's as far as
 * it did that thread's holding, and the share is the most wall time in which some thread can have
 * waited. */
int contention_measure(const struct charges *charges, const struct result *threads,
                       const struct line *function, struct finding *finding);

#endif
