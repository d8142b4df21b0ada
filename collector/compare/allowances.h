/* The regions that the gate's one threshold does not fit: those whose counts vary from run to run,
 * those with a threshold of their own, and those to which work has moved (see false_positives.h).
 */
#ifndef COMPARE_ALLOWANCES_H
#define COMPARE_ALLOWANCES_H

#include "compare/change.h"
#include "compare/runs.h"

/* A rise in an unsteady region must be this many times the larger spread of the two sides. */
#define ALLOWANCES_SPREADS 3

struct gate_rules {
    const struct vmt_selection *selection; /* NULL for all counters */
    uint64_t min_count;
    bool gates;
    double fail_over; /* percent */
};

enum allowance_kind { ALLOWANCE_OWN, ALLOWANCE_UNSTEADY, ALLOWANCE_MOVED };

struct allowance {
    const char *region;
    enum allowance_kind kind;
    double fail_over;
    bool is_exempt;             /* it does not fail, and would spoil the totals */
    const char *counter;        /* the one that varies most, or else rose most */
    struct range ranges[SIDES]; /* of that, in the base and the head */
};

struct allowances {
    struct allowance *items; /* by region */
    size_t count;
};

void allowances_find(const struct result *head, const struct runs sides[SIDES],
                     const struct gate_rules *rules, struct allowances *found);

/* Adds one, or replaces that of its region. */
void allowances_put(struct allowances *found, const struct allowance *allowance);

/* NULL for an ordinary region. */
const struct allowance *allowances_of(const struct allowances *found, const char *region);

#endif
