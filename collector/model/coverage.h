/* What a result has counted. A counter that it lacks is 0 if it was selected, and
 * unknown if it was not. */
#ifndef MODEL_COVERAGE_H
#define MODEL_COVERAGE_H

#include "model/result.h"

struct coverage;

/* The result must outlive it. */
struct coverage *coverage_new(const struct result *result);
void coverage_free(struct coverage *coverage);

/* Whether the result knows the counter's value, be it 0. */
bool coverage_has(const struct coverage *coverage, const char *counter);

/* Whether `unavailable` names the counter, or has a glob that fits it. */
bool coverage_lacks(const struct coverage *coverage, const char *counter);
bool coverage_is_glob(const char *unavailable);

/* Whether any counter that was counted can have rows by function, line or detail. */
bool coverage_has_place(const struct coverage *coverage);

/* Whether the result holds or lacks a counter that this term of a SET selects. */
bool coverage_names(const struct result *result, const char *term);

/* Narrows the `selected` and `unavailable` of `narrowed` to what was counted and `selection`
 * asks for, and warns there of each term for which nothing was counted. */
void coverage_narrow(const struct coverage *counted, const struct vmt_selection *selection,
                     struct result *narrowed);

#endif
