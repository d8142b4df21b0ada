/* What a result has counted. A counter that it lacks is 0 if it was selected, and
 * unknown if it was not. */
#ifndef MODEL_COVERAGE_H
#define MODEL_COVERAGE_H

#include "model/result.h"

struct coverage;

/* The result must outlive it. NULL without memory. */
struct coverage *coverage_new(const struct result *result);
void coverage_free(struct coverage *coverage);

/* Whether the result knows the counter's value, be it 0. */
bool coverage_has(const struct coverage *coverage, const char *counter);

/* Whether the result holds a counter that this term of a SET selects. */
bool coverage_holds(const struct result *result, const char *term);

/* Sets the `selected` of `narrowed` to what `result` counted and `selection` asks
 * for, and warns there of each term for which nothing was counted. */
int coverage_narrow(const struct result *result, const struct vmt_selection *selection,
                    struct result *narrowed);

#endif
