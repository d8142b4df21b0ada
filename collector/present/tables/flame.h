/* The call tree behind a flame graph. Stacks that differ only in their lines, or in keys
 * other than the stack, are one node. */
#ifndef PRESENT_TABLES_FLAME_H
#define PRESENT_TABLES_FLAME_H

#include "model/owner.h"
#include "present/tables/measures.h"

/* What a node counted itself, without its callees. A node may have several for a measure. */
struct flame_amount {
    uint32_t node;
    uint32_t measure;
    uint64_t value;
};

struct flame_side {
    struct flame_amount *amounts;
    size_t amount_count;
    double totals[MEASURES_LIMIT]; /* with what has no stack */
    double divisor;
};

/* All zeros is empty. It borrows from the results that it was made of. */
struct flame {
    struct measures measures;
    struct stacks nodes; /* whose frames are functions, without lines */
    struct ownership ownership;
    struct flame_side sides[2]; /* a result; or base and head */
    size_t side_count;
    const char *per; /* the unit of the divisors, or NULL if there are none */
};

/* `head` is NULL for a single result. Returns 0 or an error for result_strerror(). */
int flame_make(struct flame *flame, const struct result *base, const struct result *head);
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
