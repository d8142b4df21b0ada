/* The functions that did more in the regions that failed a gate. */
#ifndef MODEL_CULPRITS_H
#define MODEL_CULPRITS_H

#include "model/comparison.h"

/* Fills comparison->culprits, if its rows are by region but not by function and its inputs are by
 * both. Returns 0 or an error for result_strerror(). */
int culprits_find(struct comparison *comparison);

#endif
