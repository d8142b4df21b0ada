/* A reader of the counts inside the process: the vmtally module, -X vmtally, sys._stats_on() or
 * sys.getdxp().
 *
 * Like a collector, each only subtracts an earlier reading, so none can reset another's counts.
 * A consumer that is all zeros is off and empty. These functions take the lock themselves. */
#ifndef RUNTIME_CONSUMER_H
#define RUNTIME_CONSUMER_H

#include <vmtally/counters.h>

#include "runtime/writer.h"

struct vmt_consumer {
    struct vmt_consumer *next; /* among those that have been started */
    struct vmt_wants wants;
    struct vmt_wants unserved; /* by the process, when it was last started */
    bool on;
    bool marks_region;      /* being on is a region for `vmtally stat --regions` */
    bool lost_counts;       /* as of the last stop or reading */
    __u32 loss_flags;       /* the block's, which tell the cause of that */
    struct vmt_totals *sum; /* while on, less the process's counts at the start */
};

/* These two call vmt_host_sync(). Without memory, a consumer stays off and falls short. */
void vmt_consumer_start(struct vmt_consumer *consumer, struct vmt_wants wants);
void vmt_consumer_stop(struct vmt_consumer *consumer);

void vmt_consumer_clear(struct vmt_consumer *consumer);
void vmt_consumer_free(struct vmt_consumer *consumer);

/* A copy of its counts, to be given to free(); NULL if there is no memory. With `take`, the
 * consumer is cleared at the same instant. */
struct vmt_totals *vmt_consumer_read(struct vmt_consumer *consumer, bool take);

bool vmt_consumer_has_lost_counts(struct vmt_consumer *consumer); /* as of now */

/* Whether the process could not count this. */
bool vmt_consumer_lacks(const struct vmt_consumer *consumer, const struct vmt_counter *counter);

/* Visits the counters of such a copy, but for those. */
int vmt_consumer_visit(const struct vmt_consumer *consumer, const struct vmt_totals *totals,
                       enum vmt_zeros zeros, vmt_visitor *visit, void *context);

/* In a forked child, after vmt_after_fork() and as safe as that. */
void vmt_consumers_zero(void);
/* At the end of the main interpreter. */
void vmt_consumers_stop(void);

#endif
