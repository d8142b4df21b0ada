/* The counters that a light run takes only part of the time. See probes/runtime/light.h. */
#ifndef MODEL_LIGHT_H
#define MODEL_LIGHT_H

#include "base/interner.h"

bool light_is_in_bursts(const char *counter);

/* The names of those that are thinned out if they come often. */
const struct interner *light_thinned(void);

#endif
