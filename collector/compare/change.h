/* One count on the two sides of a comparison. */
#ifndef COMPARE_CHANGE_H
#define COMPARE_CHANGE_H

#include <stdbool.h>
#include <stddef.h>

#include "model/key.h"

enum { BASE, HEAD, SIDES };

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
    bool moved;    /* a function that did no more over all regions, whose order differs */
};

struct changes {
    struct change *items;
    size_t count;
};

void changes_add(struct changes *changes, const struct change *change);

/* From the largest absolute change down. */
void changes_sort(struct changes *changes);

/* Infinite if the counter was 0 before and is not now. */
double change_percent(const struct change *change);

#endif
