/* A rise in misses shows three times: for the family, for the reason, and for the specialized
 * form. Failures show twice. This tells which changes only say again what another does. */
#ifndef SUMMARY_REPEATS_H
#define SUMMARY_REPEATS_H

#include "model/comparison.h"

/* A flag for each change, to free; NULL past a result's limits. A change that fails the gate is a
 * repeat only of another that does. */
bool *repeats_find(const struct changes *changes);

#endif
