/* What the flame graph and the source listings can show: the counters that have a place, with
 * the families of each outcome of specialization taken together. */
#ifndef PRESENT_TABLES_MEASURES_H
#define PRESENT_TABLES_MEASURES_H

#include "model/kind.h"
#include "model/result.h"
#include "present/tables/topics.h"

#define MEASURES_LIMIT 64

struct measure {
    const char *name; /* lives as long as the result */
    enum unit unit;
    bool estimated;

    /* Private. */
    const char *counter; /* or NULL for an outcome */
    const struct topic *outcome;
    enum level level; /* at which the outcome is read */
    unsigned rank;
    uint64_t size;
};

/* Time, bytecodes and misses come first. */
struct measures {
    struct measure items[MEASURES_LIMIT];
    size_t count;
};

/* Chooses among what `first` has counted, and `second` too unless that is NULL. */
void measures_choose(struct measures *measures, const struct result *first,
                     const struct result *second);

/* That of the measure which tells of the counter, at any level; or NULL. */
const char *measures_name_of(const struct measures *measures, const char *counter);

/* For each counter of the result, the number of its measure, or MEASURES_LIMIT if it has none.
 * The caller frees it. */
uint8_t *measures_index(const struct measures *measures, const struct result *result);

#endif
