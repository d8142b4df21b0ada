/* The agent as a sys.monitoring tool. It holds an id only while events are wanted. */
#ifndef AGENT_TOOL_H
#define AGENT_TOOL_H

#include "agent/state.h"

/* Whether we have an id, or could take one. */
bool tool_is_possible(struct interp *interp);

/* Listens for this mask of events, which may include the origin. False if that failed. */
bool tool_listen(struct interp *interp, uint32_t watched);

/* Whether another tool listens, or there is a trace or profile function or an audit hook. */
bool tool_has_company(const struct interp *interp);

/* Switches off the CALL of a burst, for an interpreter that is ending and so keeps its hooks. */
void tool_end_burst(struct interp *interp);

/* The program has changed our tool. That stands until the next sync, which begins afresh. */
void tool_note_disturbance(struct interp *interp);

/* The program is about to ask for this id. If it is ours, we go on under the other one, or else
 * stop until the next sync. Needs vmt_host_lock(). */
void tool_release_id(struct interp *interp, long id);

/* See events_tune(). */
void tool_tune(const struct interp *interp);

/* For an interpreter that has ended, and has dropped its tools by itself. */
void tool_forget(struct interp *interp);

#endif
