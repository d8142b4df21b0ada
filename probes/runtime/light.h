/* The want LIGHT: rows by thread, stack and detail at a cost that does not grow with the program's
 * rates. It has two parts, and a budget for exceptions (thinning.h).
 *
 * Of a count that comes often, only some hits are given their place. Each stands for those that
 * follow it, which go to the same row. That leaves totals as they are.
 *
 * What costs too much even so (VMT_WANTS_IN_BURSTS) is on for a small part of the CPU time, in
 * bursts. The block's header says for how long, so that a collector can scale those counts up. The
 * program is slower in a burst, so that errs low.
 *
 * All give way to anyone who wants the same things exactly. */
#ifndef RUNTIME_LIGHT_H
#define RUNTIME_LIGHT_H

#include "runtime/writer.h"

/* What is to be counted now, if this is asked for. LIGHT stays in it only while rows are sampled.
 * It needs the lock. */
struct vmt_wants vmt_light_wants(struct vmt_wants asked);

/* Of these events, those that no code may miss. Suspended frames are found by a search of the heap,
 * which takes too long for a burst. */
uint32_t vmt_light_exact_events(uint32_t events);

/* Whether EXCEPTION_ORIGIN is on only as part of LIGHT, so that a host may err in odd cases. */
bool vmt_light_owns_origins(void);

/* Call it at each poll. A burst begins or ends by making every interpreter stale. */
void vmt_light_poll(void);
bool vmt_light_is_asked(void);
bool vmt_light_is_in_burst(void);

/* Ends any burst, and begins no more for as long as LIGHT is asked for. */
void vmt_light_bar_bursts(void);

/* Call it at each CALL. That event keeps CPython from inlining some calls, so recursion that needed
 * no C stack could overflow it. This ends a burst in which the thread's stack has grown too far,
 * and returns true until the host has switched the event off: it must sync at once. */
bool vmt_light_guard_stack(void);

void vmt_light_after_fork(void);

/* One slot's latest hit that was given a place. */
struct vmt_row_sample {
    __u64 *row;
    uint32_t left;  /* hits that are still to go there */
    uint32_t mean;  /* of that number, when it is next drawn */
    int64_t due_ns; /* when its places so far will have been paid for */
};

/* A larger weight, such as a long pause, stands for no other and always gets its own place. */
#define VMT_LIGHT_WEIGHT 100000

/* Counts a hit that needs no place of its own, and returns its row. Otherwise it returns NULL. */
static inline __u64 *vmt_light_repeat(struct vmt_writer *writer, uint32_t slot, uint64_t weight)
{
    struct vmt_row_sample *sample = writer->samples ? &writer->samples[slot] : NULL;

    if (!sample || !sample->left || weight >= VMT_LIGHT_WEIGHT)
        return NULL;
    sample->left--;
    *sample->row += weight;
    __atomic_signal_fence(__ATOMIC_RELEASE);
    return sample->row;
}

/* These go around the search for a hit's row. The first gives the second its `began_ns`. */
int64_t vmt_light_begin_place(const struct vmt_writer *writer, uint64_t weight);
void vmt_light_end_place(struct vmt_writer *writer, uint32_t slot, __u64 *row, int64_t began_ns);

/* Forgets the writer's samples, but not their debts, and keeps new ones if `use`. It needs the
 * lock. */
void vmt_light_use_samples(struct vmt_writer *writer, bool use);

#endif
