/* The verdict of `diff --fail-over`, which every format gives in the same words. */
#ifndef COMPARE_GATE_H
#define COMPARE_GATE_H

#include "compare/pairing.h"

/* What a comparison has found. */
struct gate_input {
    const struct pairing *pairing; /* or NULL */
    double fail_over;
    size_t counts;
    size_t failures;
    bool disjoint;  /* there were counters, but none that both sides had counted */
    bool blind;     /* the options leave nothing that could fail */
    bool no_region; /* a side counted nothing, since it entered no region */
};

struct gate {
    enum gate_outcome { GATE_NONE, GATE_PASSED, GATE_FAILED, GATE_UNDECIDED } outcome;
    size_t compared;  /* tests; or else regions; or else counts */
    const char *unit; /* which of those: "test", "region" or "count" */
    char words[128];  /* "passed at 1%: 12 tests compared", "has no verdict: ..." */
};

struct gate gate_decide(const struct gate_input *input);

/* "passed", "failed" or "none". */
const char *gate_verdict(const struct gate *gate);

#endif
