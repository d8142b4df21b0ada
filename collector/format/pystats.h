/* Writing a result as the dump of a CPython built with --enable-pystats. */
#ifndef FORMAT_PYSTATS_H
#define FORMAT_PYSTATS_H

#include <stdio.h>

#include "model/result.h"

/* CPython's dumps end with the first of these lines. One of ours that lacks it ends
 * with the second, so that a reader can always tell a dump that was cut short. */
#define PYSTATS_LAST_KEY "Rare event (watched_globals_modification)"
#define PYSTATS_LAST_COUNTER "rare.watched_globals_modification"
#define PYSTATS_END_KEY "End of a partial dump"

/* Returns 0 or -ENOMEM. */
int pystats_print(FILE *out, const struct result *result);

#endif
