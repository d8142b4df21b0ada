/* What is slow in a result, and why: each cause with the user's own line and a measured share. */
#ifndef EXPLAIN_FINDINGS_H
#define EXPLAIN_FINDINGS_H

#include "explain/causes.h"
#include "model/result.h"

/* What a run should count, and by which keys, for all that can be found. */
#define FINDINGS_SET                                                                               \
    "time,exception.origin,event.raise,rare,gc.*.collections,gc.*.pause_ns,gil,allocs,imports,"    \
    "classes,instances,spec.*.miss,spec.*.miss_reason.*"
#define FINDINGS_KEYS (BY_THREAD | BY_STACK | BY_DETAIL)

#define FINDINGS_LEAST_SHARE 0.02

struct findings {
    struct finding *items; /* costliest first */
    size_t count;
    size_t measured;      /* those after these have no share, since no time was sampled */
    bool is_partial;      /* too little is known of the time to say that nothing is slow */
    struct strings notes; /* what could not be looked for, and how to get it */

    /* Private. */
    struct stacks stacks;
};

/* `charge_to` has the globs of the user's files, if the usual guess will not do. Returns 0 or an
 * error for result_strerror(). Release the findings in either case. */
int findings_make(const struct result *result, const struct strings *charge_to,
                  struct findings *findings);
void findings_release(struct findings *findings);

/* Whether the notes say in terms of findings what this warning of the result does. */
bool findings_replace_warning(const char *warning);

#endif
