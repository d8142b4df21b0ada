/* The hint that -p alone leaves out a server's workers. */
#ifndef CLI_CHILDREN_H
#define CLI_CHILDREN_H

#include "target/options.h"

/* Tells the user, if a named process has children that run its program and are not named
 * too. Returns whether it has. */
bool children_hint(const struct target_options *target);

#endif
