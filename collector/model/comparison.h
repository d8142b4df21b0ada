/* What changed between two results, and whether for the worse. */
#ifndef MODEL_COMPARISON_H
#define MODEL_COMPARISON_H

#include "model/view.h"

/* The sum of all opcodes, which a comparison adds to the counters. */
#define COMPARISON_ALL_OPCODES "opcode.*"

struct comparison_options {
    struct view view;        /* its `top` is for the printers */
    struct strings prefixes; /* folders to strip from files and scripts */
    const char *per;         /* the unit of the divisors, or NULL to compare plain counts */
    long double base_divisor;
    long double head_divisor;
    uint64_t min_count;
    bool wants_stacks;
    bool gates;
    double fail_over; /* percent */
};

enum verdict { VERDICT_NEUTRAL, VERDICT_BETTER, VERDICT_WORSE };

struct change {
    const char *counter;
    const struct key *key; /* NULL for a total */
    uint64_t base;
    uint64_t head;
    long double before; /* the counts over their divisors */
    long double after;
    enum verdict verdict;
    bool fails;
    bool estimate; /* on either side */
};

struct changes {
    struct change *items; /* from the largest absolute change down */
    size_t count;
};

struct comparison {
    const struct comparison_options *options;
    struct result *base; /* as compared: viewed, and with keys that match */
    struct result *head;
    unsigned by;

    /* Base and head again, by stack alone and without lines, whatever `by` is. NULL unless both
     * have stacks and the options ask for them. */
    struct result *stacks[2];

    struct changes totals;
    struct changes rows;
    size_t failures;
    bool disjoint; /* there were counters, but none that both sides had counted */
    struct strings warnings;
};

/* Returns 0 or an error for result_strerror(). Release it in either case. */
int comparison_make(const struct comparison_options *options, const struct result *base,
                    const struct result *head, struct comparison *comparison);
void comparison_release(struct comparison *comparison);

/* Infinite if the counter was 0 before and is not now. */
double change_percent(const struct change *change);

#endif
