/* Lets a collector wake an interpreter; see vmtally/wakeup.h. */
#ifndef AGENT_WAKEUP_H
#define AGENT_WAKEUP_H

#include "agent/state.h"

/* `sync` is called in a pending call, until the interpreter has seen the semaphores. */
void wakeup_open(struct interp *interp, void (*sync)(void));
void wakeup_close(struct interp *interp);
void wakeup_after_fork(void); /* in the child, at once */

/* For an agent that a script has loaded, and that so is in the main interpreter alone. The second
 * is for when it is woken from dormancy; the third has the block say if another has run since. */
void wakeup_watch_interpreters(void);
void wakeup_forget_interpreters(void);
void wakeup_check_interpreters(void);

/* For the same agent, as the main interpreter ends, and as the process does. */
void wakeup_watch_restart(void);
bool wakeup_has_restarted(void);

/* Asks for a pending call if the semaphores have changed, and otherwise flushes if that is due. */
void wakeup_poll(struct interp *interp);

#endif
