/* Lets a collector wake an interpreter; see vmtally/doorbell.h. */
#ifndef AGENT_DOORBELL_H
#define AGENT_DOORBELL_H

#include "agent/state.h"

/* `sync` is called in a pending call, until the interpreter has seen the semaphores. */
void doorbell_open(struct interp *interp, void (*sync)(void));
void doorbell_close(struct interp *interp);
void doorbell_after_fork(void); /* in the child, at once */

/* Gives up the GIL for a moment. */
void doorbell_let_others_run(void);

/* For an agent that a script has loaded, and that so is in the main interpreter alone. The second
 * is for when it is woken from dormancy; the third has the block say if another has run since. */
void doorbell_watch_interpreters(void);
void doorbell_forget_interpreters(void);
void doorbell_check_interpreters(void);

/* For the same agent, as the main interpreter ends, and as the process does. */
void doorbell_watch_restart(void);
bool doorbell_has_restarted(void);

/* Asks for a pending call if the semaphores have changed, and otherwise flushes if that is due. */
void doorbell_poll(struct interp *interp);

#endif
