/* The want MEMORY: picks the allocations that become samples.
 *
 * Each thread counts down the bytes to its next candidate, which is all that most allocations cost.
 * A candidate stands for the bytes since the last. It is given a stack and kept (samples.h), unless
 * its instruction has had many samples that tell little. Then only a few are kept, and weigh more.
 * So a slow leak is measured finely beside code that makes gigabytes of garbage.
 *
 * Any thread may call these, with or without a GIL. They leave errno alone. */
#ifndef RUNTIME_HEAP_H
#define RUNTIME_HEAP_H

#include "runtime/samples.h"
#include "runtime/system.h"

extern VMT_THREAD_LOCAL uint64_t vmt_heap_countdown;

/* Counts an allocation, unless it is a candidate and so needs the calls below. */
static inline bool vmt_heap_passes(size_t size)
{
    if (__builtin_expect(size > vmt_heap_countdown, 0))
        return false;
    vmt_heap_countdown -= size;
    return true;
}

/* Sets the `weight`, `source` and `is_scout` of a candidate that is to be kept. */
void vmt_heap_pick(struct vmt_allocation *allocation);

/* The mean of the bytes that have led up to the calling thread's candidate. */
uint64_t vmt_heap_gap(void);

/* Goes before a call of an allocator, and hides whatever that allocates in turn. */
static inline void vmt_heap_enter(struct vmt_allocation *allocation, size_t size)
{
    allocation->size = size;
    allocation->weight = 0;
    if (!vmt_heap_passes(size))
        vmt_heap_pick(allocation);
    allocation->countdown = vmt_heap_countdown;
    vmt_heap_countdown = UINT64_MAX;
}

/* Goes after it, and returns the memory. */
static inline void *vmt_heap_leave(const struct vmt_allocation *allocation, void *memory)
{
    if (allocation->weight && memory)
        vmt_samples_add(allocation, memory);
    vmt_heap_countdown = allocation->countdown;
    return memory;
}

/* The same two for a realloc(). Another thread can be given the old address at any moment, so its
 * sample waits under that of `allocation`. It goes after the new one has come, so that a block that
 * grows is seen to. */
static inline void vmt_heap_enter_resize(struct vmt_allocation *allocation, void *old, size_t size)
{
    allocation->had_sample = false;
    if (vmt_samples_may_have(old))
        allocation->had_sample = vmt_samples_move(old, allocation);
    vmt_heap_enter(allocation, size);
}

static inline void *vmt_heap_leave_resize(const struct vmt_allocation *allocation, void *old,
                                          void *memory)
{
    vmt_heap_leave(allocation, memory);
    if (allocation->had_sample)
        vmt_samples_move(allocation, memory || !allocation->size ? NULL : old);
    return memory;
}

/* Goes before a free(). */
static inline void vmt_heap_free(const void *memory)
{
    if (__builtin_expect(vmt_samples_may_have(memory), 0))
        vmt_samples_move(memory, NULL);
}

/* Gives the calling thread new gaps. With its parent's, every forked worker would err alike. */
void vmt_heap_restart(void);

/* Has the calling thread make this call at its next allocation, and then at each candidate until
 * it returns true. */
void vmt_heap_call_soon(bool (*call)(void));

#endif
