/* How the samples of one result have fared, and whether its time can be trusted. */
#ifndef SAMPLE_TALLY_H
#define SAMPLE_TALLY_H

#include "model/result.h"

struct tally {
    uint64_t samples;
    uint64_t lost;       /* of those: at no place, for one of three reasons */
    uint64_t unreadable; /* of the lost */
    uint64_t dropped;    /* of the lost; the rest is what the clocks have shown to be missing */
    uint64_t in_gc_unsure;
    uint64_t used_ns;   /* by the clocks of the processes that run CPython */
    uint32_t short_pid; /* a process whose samples are far short of its clock, or 0 */
    uint32_t over_pid;
    bool is_placed; /* a sample has had a frame, or the keys need none */
    bool lacks_a_version;
    bool lost_rows;
};

/* Gives the result its numbers of samples, and what makes it inexact. Returns as result_warn(). */
int tally_report(const struct tally *tally, uint64_t period_ns, struct result *result);

#endif
