/* Makes one stack of an event's Python frames and its C frames. */
#ifndef EVENTS_MERGE_H
#define EVENTS_MERGE_H

#include "symbols/codes.h"
#include "symbols/native/natives.h"

/* As codes_add_stack(). `c_stack` may be NULL. If it has only the innermost frame, `opcode` says
 * whether that is worth having; it is NULL if unknown. */
int merge_add_stack(const struct codes *codes, const struct event_record *event,
                    const struct c_stack *c_stack, const char *opcode, struct stacks *stacks,
                    const struct stack **stack);

#endif
