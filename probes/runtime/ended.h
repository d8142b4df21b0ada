/* The generators that exceptions have ended in the calling thread. A frame that has ended knows its
 * caller, but in later releases of CPython a generator's does not, so it is noted here. */
#ifndef RUNTIME_ENDED_H
#define RUNTIME_ENDED_H

#include <stdbool.h>

/* These may be gone, and are only compared. */
struct vmt_caller {
    const void *frame;
    const void *mark; /* the host's way to tell it from a later frame at its address */
};

struct vmt_ending {
    const void *generator; /* its frame object */
    struct vmt_caller caller;
    bool was_thrown_into; /* for a host that cannot tell later */
};

static inline bool vmt_same_caller(struct vmt_caller a, struct vmt_caller b)
{
    return a.frame == b.frame && a.mark == b.mark;
}

void vmt_ended_add(struct vmt_ending note);

/* Returns whether the generator had a note. */
bool vmt_ended_take(const void *generator, struct vmt_ending *note);

#endif
