/* Each of these puts the hooks for some counters in, or takes them out, and has a file of its name.
 * False if one could not be put in. */
#ifndef AGENT_WATCH_H
#define AGENT_WATCH_H

#include "agent/state.h"

/* Counts and times collections, through gc.callbacks. */
bool gc_watch(struct interp *interp, bool on);

/* The rare events, through watchers and through the setters of __class__ and __bases__. */
bool rare_watch(struct interp *interp, bool on);

/* Counts and times the loading of modules. */
bool loads_watch(struct interp *interp, bool on);

/* Tells at once when a thread turns to another asyncio task, for the CPU time of regions. If this
 * cannot be done, threads.c finds out and says so. */
void contexts_watch(struct interp *interp, bool on);

#endif
