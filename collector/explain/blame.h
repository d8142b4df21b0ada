/* Decides which cause each sample and each count speaks of, and which line of the user's it is
 * the fault of. A sample has one cause, so the shares never overlap. */
#ifndef EXPLAIN_BLAME_H
#define EXPLAIN_BLAME_H

#include "explain/charges.h"

struct blame {
    enum cause cause;
    struct line *line; /* NULL if the user can do nothing about it */
};

/* Give it the first, and zeros. */
struct inquiry {
    struct charges *charges;

    /* Private. */
    struct interner families;
    struct class_blame *classes;
};

/* Weighs the counts against the time. Returns 0 or -ENOMEM; release it in either case. */
int inquiry_hold(struct inquiry *inquiry);
void inquiry_release(struct inquiry *inquiry);

struct blame blame_time(const struct inquiry *inquiry, const struct charge *charge);

/* A count that is evidence of nothing has neither a cause nor a line. */
struct blame blame_count(const struct inquiry *inquiry, const struct charge *charge,
                         const struct cell *cell);

#endif
