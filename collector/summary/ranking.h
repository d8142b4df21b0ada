/* Counters or rows, by their index in the result, from the largest down. */
#ifndef SUMMARY_RANKING_H
#define SUMMARY_RANKING_H

#include "summary/context.h"

struct ranking {
    struct rank {
        size_t index;
        uint64_t value;
        uint64_t second; /* decides between equal values */
    } *ranks;
    size_t count;
    size_t shown; /* as many as there is room for */
    double sum;
};
void ranking_add(struct ranking *ranking, size_t index, uint64_t value);
void ranking_append(struct ranking *ranking, struct rank rank);
void ranking_sort(const struct summary *summary, struct ranking *ranking);
void ranking_release(struct ranking *ranking);

/* The sorted counters whose kind is in the mask `kinds`. */
struct ranking ranking_of_kinds(const struct summary *summary, unsigned kinds);

/* Splits the name of the counter at `place` in such a ranking. */
void ranking_split(const struct summary *summary, const struct ranking *ranking, size_t place,
                   struct name_parts *parts);

#endif
