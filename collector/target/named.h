/* The interpreters that the options name or imply. */
#ifndef TARGET_NAMED_H
#define TARGET_NAMED_H

#include "target/binaries.h"
#include "target/options.h"

/* Adds them to `binaries`. Reports one that the user gave and that cannot be counted. */
int named_find(const struct target_options *options, struct binaries *binaries);

/* For a run without probes: refuses a process of -p alone that is known not to suit sampling. */
int named_check_python(const struct target_options *options);

/* Without BPF: we must be allowed to read each one's memory. */
int named_check_readable(const struct target_options *options);

/* Whether each process of -p is known to run a Python that no privilege would let us count. */
bool named_are_uncountable(const struct target_options *options);

#endif
