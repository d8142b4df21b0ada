/* Warnings that the two sides of a comparison are not alike. */
#ifndef COMPARE_MISMATCH_H
#define COMPARE_MISMATCH_H

#include "model/result.h"

/* Of what the sides say about themselves. `one_sided` if only one has counted some counter. */
void mismatch_warn(const struct result *base, const struct result *head, bool one_sided,
                   struct problems *problems);

/* Of rows that seem to be the same code in two folders. */
void mismatch_warn_of_folders(const struct result *base, const struct result *head,
                              struct problems *problems);

#endif
