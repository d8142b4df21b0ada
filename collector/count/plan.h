/* From what the user wants counted to what the VM and the kernel must provide. */
#ifndef COUNT_PLAN_H
#define COUNT_PLAN_H

#include "count/session.h"

struct plan {
    uint32_t wants;      /* of the batched lane; never 0 */
    uint32_t probes;     /* of the per-event lane, as bits by enum vmt_probe */
    bool needs_blocks;   /* some selected counter comes through the batched lane */
    size_t buffer_bytes; /* for snapshots */
};

struct plan plan_make(const struct session_options *options);

#endif
