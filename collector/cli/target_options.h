/* The TARGET options, with -d and --verbose, as an argp child. Its input is a zeroed
 * struct target_options. Parse with ARGP_IN_ORDER, so that COMMAND keeps its options. */
#ifndef CLI_TARGET_OPTIONS_H
#define CLI_TARGET_OPTIONS_H

#include <argp.h>

#include <vmtally/selection.h>

#include "target/options.h"

extern const struct argp target_options_argp;

/* --rate, for the commands that sample. Its input is an unsigned, which stays 0 without it. */
extern const struct argp rate_option_argp;

/* Refuses a rate for a SET that samples nothing. */
void rate_option_check(unsigned rate, const struct vmt_selection *selection);

#endif
