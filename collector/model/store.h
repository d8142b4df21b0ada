/* The inside of a result's totals and rows. Only model/ includes this. */
#ifndef MODEL_STORE_H
#define MODEL_STORE_H

#include "base/interner.h"
#include "model/result.h"

struct sums {
    uint64_t total;
    uint64_t attributed;
};

struct store {
    struct interner counters;
    struct sums *sums; /* by counter number */
    struct interner texts;
    struct interner identities; /* of keys; their numbers are the rows' indexes */
    struct row *rows;
};

void store_free(struct store *store);
void store_recycle(struct store *store);

/* Moves the cells of a row to a result that lacks its key and has the same counters
 * under the same numbers. `from` is then only fit for more moves, and to be freed. */
int store_move_row(struct result *into, struct result *from, const struct row *row);

#endif
