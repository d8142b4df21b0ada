/* Keeps an interpreter's hooks in step with what is wanted of the process. */
#ifndef AGENT_SYNC_H
#define AGENT_SYNC_H

#include "agent/state.h"

/* Takes the calling thread's interpreter on, unless that has been done, and obeys its probes.
 * NULL if there is no room for it. It raises nothing. */
struct interp *sync_adopt(void *module_init);

/* What another copy of the agent, which was there first, has given to sync_adopt(); or NULL. */
void *sync_other_copy(const void *module_init);

#endif
