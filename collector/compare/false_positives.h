/* Regions that have failed the gate, but whose functions show that the code is not the cause. */
#ifndef COMPARE_FALSE_POSITIVES_H
#define COMPARE_FALSE_POSITIVES_H

#include "compare/comparison.h"

/* Gives each an allowance. If there is any, the comparison must be made again without them. */
bool false_positives_exempt(const struct comparison *comparison, struct pairing *pairing);

#endif
