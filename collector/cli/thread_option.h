/* --thread, as an argp child. Its input is a `const char *`, which starts as NULL. */
#ifndef CLI_THREAD_OPTION_H
#define CLI_THREAD_OPTION_H

#include <argp.h>

#include "model/result.h"

extern const struct argp thread_option_argp;

/* Replaces the result with that of the matching threads, unless `glob` is NULL. Reports it if there
 * are none, in which `what` names the result. */
int thread_option_apply(const char *glob, const char *what, struct result **result);

#endif
