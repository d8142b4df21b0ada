/* Counts that were taken only in bursts (probes/runtime/light.h). */
#ifndef SOURCES_COUNTS_BURSTS_H
#define SOURCES_COUNTS_BURSTS_H

#include "layout/decoding.h"

/* Turns them into estimates for the whole time. Returns as result_add(). */
int bursts_scale(struct result *result, struct burst_times times);

#endif
