/* Checks of the options that need a look at the TARGET's processes and files. */
#ifndef CLI_TARGET_CHECKS_H
#define CLI_TARGET_CHECKS_H

#include "cli/view_options.h"
#include "target/options.h"

/* Refuses, as wrong usage, an -e that neither this version knows nor any interpreter that the
 * TARGET names or is running now. */
void target_counters_check(const struct view_options *view, const struct target_options *target);

/* Tells the user, if a named process has children that run its program and are not named
 * too. Returns whether it has. */
bool children_hint(const struct target_options *target);

#endif
