/* The member "timeline" of a saved result. */
#ifndef INPUT_SAVED_TIMELINE_H
#define INPUT_SAVED_TIMELINE_H

#include "input/saved_stacks.h"
#include "model/result.h"

/* The result must have its totals, which the spans may not exceed. */
void saved_timeline_read(struct json_reader *reader, const struct saved_stacks *stacks,
                         struct result *result);

#endif
