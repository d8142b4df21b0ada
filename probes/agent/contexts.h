/* Tells at once when a thread turns to another asyncio task, for the CPU time of regions. */
#ifndef AGENT_CONTEXTS_H
#define AGENT_CONTEXTS_H

#include "agent/state.h"

/* If this cannot be done, threads.c finds out and says so. */
void contexts_watch(struct interp *interp, bool on);

#endif
