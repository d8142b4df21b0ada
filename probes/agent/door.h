/* Lets a collector wake an interpreter; see vmtally/doorbell.h. */
#ifndef AGENT_DOOR_H
#define AGENT_DOOR_H

#include "agent/state.h"

/* `answer` is the pending call to be made. */
void door_open(struct interp *interp, int (*answer)(void *unused));
void door_close(struct interp *interp);

/* A collector may ask many threads to load the agent. This spares those that have yet to, and waits
 * for those that are doing so, whose script would otherwise be counted. */
void door_withdraw_requests(void);

/* For an agent that a script has loaded, and that so is in the main interpreter alone. The second
 * is for when it is woken from dormancy; the third has the block say if another has run since. */
void door_watch_interpreters(void);
void door_forget_interpreters(void);
void door_check_interpreters(void);

/* Asks for a pending call if the semaphores have changed, and otherwise flushes if that is due. */
void door_poll(struct interp *interp);

#endif
