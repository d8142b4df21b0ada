/* What the formats for profile viewers have in common. */
#ifndef PRESENT_FORMATS_PROFILE_H
#define PRESENT_FORMATS_PROFILE_H

#include "present/format.h"

/* The numbers of all counters, in an array to free. Those with rows by
 * place come first, and among them estimates, then counts, each from the largest down. */
size_t *profile_rank_counters(const struct result *result);

/* The name of the frame that holds what has no place. */
const char *profile_rest_name(const struct printing *printing);

#endif
