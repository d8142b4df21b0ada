/* The TARGET options, with -d and --verbose, as an argp child. Its input is a zeroed
 * struct target_options. Parse with ARGP_IN_ORDER, so that COMMAND keeps its options. */
#ifndef CLI_TARGET_OPTIONS_H
#define CLI_TARGET_OPTIONS_H

#include <argp.h>

#include "target/options.h"

extern const struct argp target_options_argp;

#endif
