/* Counts and times the loading of modules. */
#ifndef AGENT_LOADS_H
#define AGENT_LOADS_H

#include "agent/state.h"

/* False if the hook cannot be set. */
bool loads_watch(struct interp *interp, bool on);

#endif
