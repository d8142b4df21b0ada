/* The rows of sampled memory: what each place has allocated, and what it holds and since when.
 * All of this needs the lock. */
#ifndef RUNTIME_HELD_H
#define RUNTIME_HELD_H

#include "runtime/host.h"
#include "runtime/writer.h"

/* Counts the sample as allocated, in the region of `own`, which may be NULL. Returns the record of
 * its place for the sampling that `began_ns`; NULL if there is no room for any. */
struct vmt_held *vmt_held_count(struct vmt_writer *writer, const struct vmt_writer *own,
                                const struct vmt_hit *hit, size_t size, uint64_t weight,
                                int64_t began_ns);

void vmt_held_add(struct vmt_held *held, uint64_t bytes, int64_t now_ns);
void vmt_held_subtract(struct vmt_held *held, uint64_t bytes);

#endif
