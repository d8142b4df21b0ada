/* The sampled blocks of memory that have not been freed yet, and their rows.
 *
 * Any thread may free a block, so all samples share one writer, which the lock guards. These
 * functions take the lock themselves, unless they say otherwise. */
#ifndef RUNTIME_SAMPLES_H
#define RUNTIME_SAMPLES_H

#include "runtime/writer.h"

/* One call of an allocator. */
struct vmt_allocation {
    size_t size;
    uint64_t weight; /* the bytes that it stands for; 0 unless it is a sample */
    uint32_t source; /* of a sample */
    bool is_scout;   /* a sample with no place: it shows what becomes of its source's blocks */

    /* These two are for heap.h. */
    bool had_sample;
    uint64_t countdown;
};

/* Each word has a bit for every sample of one hash bucket. It is static, so that a free() can look
 * at it without the lock, even while sampling ends. */
#define VMT_BUCKET_BITS 14
extern uint32_t vmt_samples_filter[1 << VMT_BUCKET_BITS] __attribute__((visibility("hidden")));

/* The bucket, and in the lowest 5 bits the bit. Neighbours share a cache line of the filter, and
 * the second term spreads blocks that all begin on a page. */
static inline uint32_t vmt_samples_hash(const void *memory)
{
    return (uint32_t)(((uintptr_t)memory >> 4) + ((uintptr_t)memory >> 19)) %
           (32 << VMT_BUCKET_BITS);
}

static inline bool vmt_samples_may_have(const void *memory)
{
    uint32_t hash = vmt_samples_hash(memory);

    return __atomic_load_n(&vmt_samples_filter[hash / 32], __ATOMIC_RELAXED) >> hash % 32 & 1;
}

/* Begins to take samples, or with NULL forgets them all. It needs the lock. */
void vmt_samples_use(struct vmt_writer *writer);
/* For a forked child, at any point: does nothing more until that is called. */
void vmt_samples_after_fork(void);

/* Whether the calling thread may add or move one now. */
bool vmt_samples_are_taken(void);
/* A different number whenever sampling has begun again. */
uint64_t vmt_samples_session(void);

/* A source is the instructions that share one hash. These three need no lock. */
uint32_t vmt_samples_source(const void *instruction);
/* That is worth a sample; under 2**32. */
uint64_t vmt_samples_least_weight(uint32_t source, int64_t now_ns);
/* That is worth a place, if this sample is not; under 2**32. */
uint64_t vmt_samples_placed_weight(const struct vmt_allocation *allocation, uint64_t least,
                                   int64_t now_ns);

void vmt_samples_add(const struct vmt_allocation *allocation, const void *memory);
/* Gives a block's sample another address, or with NULL frees it. False if it has none. */
bool vmt_samples_move(const void *from, const void *to);

#endif
