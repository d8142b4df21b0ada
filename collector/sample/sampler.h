/* The set `time`: samples of the targets' CPU time, as totals and rows of a result. */
#ifndef SAMPLE_SAMPLER_H
#define SAMPLE_SAMPLER_H

#include "model/result.h"
#include "target/targets.h"

#define SAMPLER_RATE 199 /* a prime, so that it is in step with no timer of the program's */
#define SAMPLER_RATE_MOST 10000

struct sampler_plan {
    struct targets *targets; /* opened, and not yet started */
    const struct vmt_selection *selection;
    unsigned by;
    unsigned rate;
};

struct sampler;

/* Reports its own failure. Call sampler_close() even then. */
int sampler_open(const struct sampler_plan *plan, struct sampler **sampler);

/* The rest take NULL for a run that samples nothing. */
void sampler_close(struct sampler *sampler);

/* On once, and then off, which takes effect in the next sampler_read(). */
void sampler_switch(struct sampler *sampler, bool on);

/* Adds the samples that are waiting. Call it after each targets_wait(). */
void sampler_read(struct sampler *sampler, struct result *result);

/* Completes a result that has its counts and their description. Later samples are for another.
 * Returns as result_warn(). */
int sampler_conclude(struct sampler *sampler, struct result *result);

/* How many processes have been sampled so far, and how many run CPython now, if only idly. */
uint64_t sampler_processes(const struct sampler *sampler);
uint64_t sampler_running(const struct sampler *sampler);

/* Fails, with the reason, if the only CPython that ran was one that cannot be sampled. */
int sampler_check_not_empty(const struct sampler *sampler);

#endif
