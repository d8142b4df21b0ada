/* The generators that exceptions have ended in the calling thread. A frame that has ended knows its
 * caller, but in later releases of CPython a generator's does not, so it is noted here. */
#ifndef RUNTIME_ENDED_H
#define RUNTIME_ENDED_H

#include <stdbool.h>

/* A frame and the instruction that it is at, or else a frame object. These may be gone, and are
 * only compared. */
struct vmt_caller {
    const void *frame;
    const void *instruction;
};

/* A generator is known by its frame object. The second returns whether it had a note. */
void vmt_ended_add(const void *generator, struct vmt_caller caller);
bool vmt_ended_take(const void *generator, struct vmt_caller *caller);

#endif
