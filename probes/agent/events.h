/* The functions that sys.monitoring calls. */
#ifndef AGENT_EVENTS_H
#define AGENT_EVENTS_H

#include "agent/state.h"

/* Gives a callback the quickest function that does all that is now wanted of its event.
 * No other thread may be running, and the writers must be up to date. */
void events_tune(struct callback *callback);

/* The slowest, which is right at any time. */
PyObject *events_report(PyObject *callback, PyObject *const *args, size_t nargsf, PyObject *names);

#endif
