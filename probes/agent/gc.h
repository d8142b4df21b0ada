/* Counts and times collections, through gc.callbacks. */
#ifndef AGENT_GC_H
#define AGENT_GC_H

#include "agent/state.h"

/* Puts the callback in, or takes it out. False if it could not be put in. */
bool gc_watch(struct interp *interp, bool on);

#endif
