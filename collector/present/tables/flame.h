/* The call tree behind a flame graph. Stacks that differ only in their lines, or in keys
 * other than the stack, are one node. */
#ifndef SUMMARY_FLAME_H
#define SUMMARY_FLAME_H

#include "base/interner.h"
#include "model/comparison.h"
#include "present/tables/measures.h"

struct flame_function {
    uint32_t name; /* these two are numbers of texts */
    uint32_t file;
    int32_t first_line;
};

/* The root is node 0 and is not kept, so the node at index N has the number N + 1. */
struct flame_node {
    uint32_t caller; /* a lower number */
    uint32_t function;
};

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

/* It borrows from the results that it was made of. */
struct flame {
    struct measures measures;
    struct interner texts;
    struct interner functions;  /* of struct flame_function */
    struct interner nodes;      /* of struct flame_node */
    struct flame_side sides[2]; /* a result; or base and head */
    size_t side_count;
    const char *per; /* the unit of the divisors, or NULL */
};

/* These give NULL if no stack has counted anything. They return 0 or an error for
 * result_strerror(). The comparison must have stacks. */
int flame_of_result(const struct result *result, struct flame **flame);
int flame_of_comparison(const struct comparison *comparison, struct flame **flame);
void flame_free(struct flame *flame);

struct flame_function flame_function_at(const struct flame *flame, size_t index);
struct flame_node flame_node_at(const struct flame *flame, size_t index);

#endif
