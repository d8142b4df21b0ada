/* How the samples of one result have fared, and whether its time can be trusted. */
#ifndef SOURCES_TIME_LOSSES_H
#define SOURCES_TIME_LOSSES_H

#include "base/clock.h"
#include "model/result.h"

/* It is usual to lose less than this while a process starts, or is first sampled. */
#define LOSSES_NOTABLE_NS (100 * MILLISECOND)

struct losses {
    uint64_t samples;
    uint64_t lost;       /* of those */
    uint64_t unreadable; /* of the lost */
    uint64_t dropped;    /* likewise */
    uint64_t in_gc_unsure;
    uint64_t used_ns;   /* by the clocks of the processes that run CPython */
    uint32_t short_pid; /* a process whose samples are far short of its clock, or 0 */
    uint32_t over_pid;
    uint32_t denied_pid; /* a busy one that may be CPython */
    bool is_placed;      /* a sample has had a frame, or the keys need none */
    bool lacks_a_version;
};

/* Gives the result its numbers of samples, and what makes it inexact. */
void losses_report(const struct losses *losses, uint64_t period_ns, struct result *result);

#endif
