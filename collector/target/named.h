/* The interpreters that the options name or imply. */
#ifndef TARGET_NAMED_H
#define TARGET_NAMED_H

#include "target/binaries.h"
#include "target/options.h"

/* Adds them to `binaries`. Reports one that the user gave and that cannot be counted. */
int named_find(const struct target_options *options, struct binaries *binaries);

#endif
