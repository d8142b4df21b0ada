/* While it has hooks, the agent notices by itself that a tracer has come or gone. */
#ifndef AGENT_POLL_H
#define AGENT_POLL_H

#include "agent/state.h"

/* Safe in any hook: it only asks CPython for a pending call. Returns None, for a callback. */
PyObject *poll_semaphores(struct interp *interp);

#endif
