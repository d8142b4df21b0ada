/* The part of a result that belongs to some of its threads. */
#ifndef MODEL_THREAD_FILTER_H
#define MODEL_THREAD_FILTER_H

#include "model/result.h"

/* Makes a new result of the threads whose name or id matches the glob, or gives NULL if none does.
 * Unlike a view, it has those threads' totals. A counter that no thread has is unavailable. */
struct result *thread_filter_apply(const char *glob, const struct result *result);

#endif
