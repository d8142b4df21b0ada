/* 3.12 takes a function's superinstructions apart when it instruments it, and never joins them
 * again, which leaves it slower for good. So we keep a list of the code that runs meanwhile. */
#ifndef AGENT_SUPERINSTRUCTIONS_H
#define AGENT_SUPERINSTRUCTIONS_H

#include "agent/abi.h"
#include "agent/state.h"

/* These events must be on, and call superinstructions_note(). */
#define SUPERINSTRUCTION_EVENTS (VMT_WANT(PY_START) | VMT_WANT(PY_RESUME))

static inline bool superinstructions_are_split(uint32_t events)
{
    return abi_minor() == 12 && events & VMT_WANTS_INSTRUMENTED;
}

/* Begins the list, if these events call for one. Returns whether there is one. */
bool superinstructions_begin(struct interp *interp, uint32_t events);

/* Returns what a callback may return that has no other use for this event here. */
PyObject *superinstructions_note(struct interp *interp, PyObject *code);

/* Ends the list, if any. `update` must take out of the code what is left of our instrumentation;
 * with NULL, the code stays as it is. */
void superinstructions_end(struct interp *interp,
                           bool (*update)(struct interp *interp, PyObject *code));

#endif
