/* Who holds a lock, in the process that the reader is looking at. A threading.Lock does not know,
 * but a `with` statement keeps its lock on its frame's stack. */
#ifndef INSPECT_LOCKS_H
#define INSPECT_LOCKS_H

#include "inspect/reader.h"

/* Appends the objects of the `with` statements that these frames are inside, and maybe others. */
void locks_add_held(const struct frames *frames, uint64_t **objects, size_t *count);

/* Whether the object is the lock for which a thread waits on that futex. */
bool lock_has_futex(uint64_t object, uint64_t futex);

#endif
