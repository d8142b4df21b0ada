/* The built-in functions that the agent must hear of: those that end the process without
 * finalizing it, those that start a thread, and those that trace or change a sys.monitoring tool.
 */
#ifndef AGENT_WRAPS_H
#define AGENT_WRAPS_H

#include "agent/state.h"

/* Wraps them, or puts them back as they were. */
void wraps_set(struct interp *interp, bool exits, bool threads);
void wraps_watch_tools(struct interp *interp, bool on);

#endif
