/* The verdict of `diff --fail-over`, which every format gives in the same words. */
#ifndef MODEL_GATE_H
#define MODEL_GATE_H

#include <stddef.h>

struct comparison;

struct gate {
    enum gate_outcome { GATE_NONE, GATE_PASSED, GATE_FAILED, GATE_UNDECIDED } outcome;
    size_t compared;  /* tests; or else regions; or else counts */
    const char *unit; /* which of those: "test", "region" or "count" */
    char words[128];  /* "passed at 1%: 12 tests compared", "has no verdict: ..." */
};

struct gate gate_decide(const struct comparison *comparison);

/* "passed", "failed" or "none". */
const char *gate_verdict(const struct gate *gate);

#endif
