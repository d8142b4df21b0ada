/* -e may name a counter that we have never heard of, if a target's interpreter declares it. */
#ifndef CLI_TARGET_COUNTERS_H
#define CLI_TARGET_COUNTERS_H

#include "cli/view_options.h"
#include "target/options.h"

/* Refuses, as wrong usage, an -e that neither this version knows nor any interpreter that the
 * TARGET names or is running now. */
void target_counters_check(const struct view_options *view, const struct target_options *target);

#endif
