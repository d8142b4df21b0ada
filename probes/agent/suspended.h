/* The frames that a stack switcher such as greenlet has suspended. */
#ifndef AGENT_SUSPENDED_H
#define AGENT_SUSPENDED_H

#include "agent/state.h"

/* Calls `update` for their code. False, perhaps with an exception, if some may have been missed. */
bool suspended_update(struct interp *interp, bool (*update)(struct interp *interp, PyObject *code));

#endif
