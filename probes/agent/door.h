/* Lets a collector wake an interpreter; see vmtally/doorbell.h. */
#ifndef AGENT_DOOR_H
#define AGENT_DOOR_H

#include "agent/state.h"

/* `sync` is called in a pending call, until the interpreter has seen the semaphores. */
void door_open(struct interp *interp, void (*sync)(void));
void door_close(struct interp *interp);
void door_after_fork(void); /* in the child, at once */

/* Gives up the GIL for a moment. */
void door_let_others_run(void);

/* For an agent that a script has loaded, and that so is in the main interpreter alone. The second
 * is for when it is woken from dormancy; the third has the block say if another has run since. */
void door_watch_interpreters(void);
void door_forget_interpreters(void);
void door_check_interpreters(void);

/* For the same agent, as the main interpreter ends, and as the process does. */
void door_watch_restart(void);
bool door_has_restarted(void);

/* Asks for a pending call if the semaphores have changed, and otherwise flushes if that is due. */
void door_poll(struct interp *interp);

#endif
