/* The functions that did more in the regions that failed a gate. */
#ifndef COMPARE_FUNCTION_RISES_H
#define COMPARE_FUNCTION_RISES_H

#include "compare/comparison.h"

/* Fills comparison->function_rises, if its rows are by region but not by function and its inputs
 * are by both. */
void function_rises_find(struct comparison *comparison);

#endif
