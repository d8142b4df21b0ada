/* Where in Python a tick was. */
#ifndef SAMPLE_PLACE_H
#define SAMPLE_PLACE_H

#include "model/key.h"
#include "sample/codes.h"

/* A tick that has frames, and what it takes to read them. */
struct place {
    const struct sample_tick *tick;
    const struct codes *codes;
    unsigned minor;
};

/* Adds to `key` those of `by` that are of the code and the detail. Returns 0, -ENOENT if a frame's
 * code object is unknown, or an error of stacks_push(). */
int place_add_to_key(const struct place *place, unsigned by, struct stacks *stacks,
                     struct key *key);

/* Whether it is certain that no collection has begun at the innermost frame. */
bool place_is_outside_gc(const struct place *place);

#endif
