/* Warnings that the two sides of a comparison are not alike. They go to `notes`, and the
 * functions return 0 or an error for result_strerror(). */
#ifndef MODEL_MISMATCH_H
#define MODEL_MISMATCH_H

#include "model/result.h"

/* Of what the sides say about themselves. `one_sided` if only one has counted some counter. */
void mismatch_warn(const struct result *base, const struct result *head, bool one_sided,
                   struct result *notes);

/* Of rows that seem to be the same code in two folders. */
int mismatch_warn_of_folders(const struct result *base, const struct result *head,
                             struct result *notes);

#endif
