/* A rise in misses shows three times: for the family, for the reason, and for the specialized
 * form. Failures show twice. This tells which changes only say again what another does. */
#ifndef PRESENT_TABLES_REPEATS_H
#define PRESENT_TABLES_REPEATS_H

#include "compare/comparison.h"

/* A flag for each change, to free. One that fails the gate repeats only another that does. */
bool *repeats_find(const struct changes *changes);

#endif
