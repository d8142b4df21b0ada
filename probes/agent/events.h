/* The functions that sys.monitoring calls. */
#ifndef AGENT_EVENTS_H
#define AGENT_EVENTS_H

#include "agent/state.h"
#include "runtime/system.h"

/* Gives a callback the quickest function that does all that is now wanted of its event.
 * No other thread may be running, and the writers must be up to date. */
void events_tune(struct callback *callback);

/* Under LIGHT, the callee of the thread's latest CALL. It is only to be compared, or cleared. */
extern VMT_THREAD_LOCAL const PyObject *events_callee;

/* The slowest, which is right at any time. */
PyObject *events_report(PyObject *callback, PyObject *const *args, size_t nargsf, PyObject *names);

#endif
