/* What changed between two results, and whether for the worse. */
#ifndef COMPARE_COMPARISON_H
#define COMPARE_COMPARISON_H

#include "compare/change.h"
#include "compare/gate.h"
#include "compare/pairing.h"
#include "model/view.h"

/* The sum of all opcodes, which a comparison adds to the counters. */
#define COMPARISON_ALL_OPCODES "opcode.*"

struct comparison_options {
    struct view view;              /* its `top` is for the printers */
    struct strings prefixes;       /* folders to strip from files and scripts */
    const struct pairing *pairing; /* that the two results are `kept` by, or NULL */
    const char *per;               /* the unit of the divisors, or NULL to compare plain counts */
    long double base_divisor;
    long double head_divisor;
    uint64_t min_count;
    bool wants_stacks;
    bool gates;
    double fail_over; /* percent */
};

struct comparison {
    const struct comparison_options *options;
    struct result *base; /* as compared: viewed, and with keys that match */
    struct result *head;
    unsigned by;
    long double divisors[SIDES]; /* 1 for plain counts */

    /* Base and head again, by stack alone and without lines, whatever `by` is. NULL unless both
     * have stacks and the options ask for them. */
    struct result *stacks[SIDES];

    struct changes totals; /* these two are sorted */
    struct changes rows;
    struct changes slowdowns;          /* see slowdowns.h */
    struct changes function_rises;     /* see function_rises.h */
    struct result *by_function[SIDES]; /* for the keys of those */
    size_t failures;
    struct gate gate;
    struct problems problems;
};

/* Returns 0, or -EOVERFLOW for the sum of the opcodes. Release it in either case. */
int comparison_make(const struct comparison_options *options, const struct result *base,
                    const struct result *head, struct comparison *comparison);
void comparison_release(struct comparison *comparison);

/* The percentage by which a row may rise; NULL stands for the totals. */
double comparison_threshold(const struct comparison_options *options, const struct key *key);

#endif
