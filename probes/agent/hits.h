/* Counts a hit. */
#ifndef AGENT_HITS_H
#define AGENT_HITS_H

#include "agent/frames.h"
#include "agent/state.h"
#include "runtime/thinning.h"

/* Other threads can meet the hooks before a rest is known to be over. */
static inline uint32_t hit_weight(const struct interp *interp, enum vmt_probe probe)
{
    return interp->tool.rests && vmt_is_thinned(probe) ? 0 : vmt_weight_of(probe);
}

/* Adds the hit to the probe's counter and row if `counted`, and fires it if it is attached. */
void hit_report(struct vmt_hit *hit, enum vmt_probe probe, bool counted);

/* The same in steps, for other counters. Begin with one of the first two. The second neither
 * allocates nor blocks, so it learns no thread's name. */
void hit_prepare(struct vmt_hit *hit);
void hit_prepare_in_allocator(struct vmt_hit *hit);
__u64 *hit_add(const struct vmt_hit *hit, uint32_t slot, uint64_t weight); /* its row, or NULL */

#endif
