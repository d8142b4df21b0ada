/* --rate, for the commands that sample. */
#ifndef CLI_RATE_OPTION_H
#define CLI_RATE_OPTION_H

#include <argp.h>

#include <vmtally/selection.h>

/* Its input is an unsigned, which stays 0 unless the option is given. */
extern const struct argp rate_option_argp;

/* Refuses a rate for a SET that samples nothing. */
void rate_option_check(unsigned rate, const struct vmt_selection *selection);

#endif
