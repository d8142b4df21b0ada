/* The call tree from which the page draws its flame graph, callers, source figures and timeline,
 * so that they all agree. Stacks that differ only in other keys are one node. A wait has one more
 * frame, which is its reason. */
#ifndef PRESENT_TABLES_FLAME_H
#define PRESENT_TABLES_FLAME_H

#include "explain/finding.h"
#include "model/owner.h"
#include "model/timeline.h"
#include "present/tables/measures.h"

/* One more measure: the waits that the findings take for delays. */
#define FLAME_DELAYS MEASURES_LIMIT

/* What a node counted itself, without its callees. */
struct flame_amount {
    uint32_t node;
    uint32_t measure;
    double value;
};

struct flame_side {
    struct flame_amount *amounts; /* by measure and node */
    size_t amount_count;
    double totals[FLAME_DELAYS + 1]; /* with what has no stack */
    double divisor;
};

struct flame_finding {
    const struct stack_frame *frame; /* of the nodes' table, or NULL */
    const char *basis;               /* of its share: "cpu" or "wall" */
    uint64_t evidence;               /* a bit for each measure */
};

struct flame_span {
    uint32_t node;
    bool is_idle;
};

/* All zeros is empty. It borrows from the results that it was made of. */
struct flame {
    struct measures measures;
    struct stacks nodes;
    bool has_stacks; /* if not, each place is a node under the root */
    struct ownership ownership;
    const struct stack_frame *reasons[REASONS]; /* those that are in use */
    struct flame_side sides[2];                 /* a result; or base and head */
    size_t side_count;
    const char *per;           /* the unit of the divisors, or NULL if there are none */
    const char *first_measure; /* to show, or NULL */

    bool has_delays;
    struct flame_finding *findings; /* in their order */
    size_t finding_count;
    const struct timeline *timeline; /* or NULL */
    struct flame_span *spans;        /* one for each of its own */
};

/* Both return 0 or an error for result_strerror(). `findings` may be NULL. */
int flame_of_result(struct flame *flame, const struct result *result,
                    const struct findings *findings);
int flame_of_pair(struct flame *flame, const struct result *base, const struct result *head);
void flame_release(struct flame *flame);

static inline bool flame_is_empty(const struct flame *flame)
{
    return !flame->sides[0].amount_count && !flame->sides[1].amount_count;
}

/* The root, which is NULL, has the number 0. */
static inline uint32_t flame_number(const struct stack *node)
{
    return node ? node->number + 1 : 0;
}

#endif
