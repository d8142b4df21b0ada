/* -e alone, as an argp child, for the commands that have no VIEW. Its input is a
 * zeroed struct view_options. */
#ifndef CLI_SET_OPTION_H
#define CLI_SET_OPTION_H

#include "cli/view_options.h"

extern const struct argp set_option_argp;

#endif
