/* Lets a collector wake an interpreter; see vmtally/doorbell.h. */
#ifndef AGENT_DOOR_H
#define AGENT_DOOR_H

#include "agent/state.h"

/* `answer` is the pending call to be made. It is also made once soon, and must bear that. */
void door_open(struct interp *interp, int (*answer)(void *unused));
void door_close(struct interp *interp);

/* A collector asks every thread to load the agent. This spares those that have yet to. */
void door_withdraw_requests(const struct interp *interp);

#endif
