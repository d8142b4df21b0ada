/* Where an exception starts: see python/origin.h. The arguments are those of the event's callback.
 */
#ifndef AGENT_ORIGIN_H
#define AGENT_ORIGIN_H

#include "agent/state.h"

/* RAISE and one other, whose events must go to the next two. */
uint32_t origin_events(const struct interp *interp);
bool origin_is_here(struct interp *interp, PyObject *code, PyObject *exception);     /* RAISE */
void origin_note_unwind(struct interp *interp, PyObject *code, PyObject *exception); /* the other */

#endif
