/* 3.12 takes a function's superinstructions apart when it instruments it, and never joins them
 * again, which leaves it slower for good. So we keep a list of the code that runs meanwhile. */
#ifndef AGENT_SUPERS_H
#define AGENT_SUPERS_H

#include "agent/abi.h"
#include "agent/state.h"

/* These events must be on, and call supers_note(). */
#define SUPERS_EVENTS (VMT_WANT(PY_START) | VMT_WANT(PY_RESUME))

static inline bool supers_are_harmed(uint32_t events)
{
    return abi_minor() == 12 && events & VMT_WANTS_INSTRUMENTED;
}

/* Begins the list, if these events call for one. Returns whether there is one. */
bool supers_begin(struct interp *interp, uint32_t events);

/* Returns what a callback may return that has no other use for this event here. */
PyObject *supers_note(struct interp *interp, PyObject *code);

/* Ends the list, if any. `update` must take out of the code what is left of our instrumentation;
 * with NULL, the code stays as it is. */
void supers_end(struct interp *interp, bool (*update)(struct interp *interp, PyObject *code));

#endif
