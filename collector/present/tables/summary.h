/* A result whose tables are being made, and what they all need: its amounts, and rankings. */
#ifndef PRESENT_TABLES_SUMMARY_H
#define PRESENT_TABLES_SUMMARY_H

#include "model/coverage.h"
#include "model/kind.h"
#include "present/document.h"

struct summary {
    struct document *document;
    const struct result *result;
    const struct coverage *coverage;
};

/* Adds an entry for a part of a counter, in its unit and marked if it is an estimate. */
void summary_amount(const struct summary *summary, const char *counter, uint64_t amount);

/* Adds a counter's total as an entry, or a dash if it was not counted. */
void summary_total(const struct summary *summary, const char *format, ...) PRINTF_LIKE(2, 3);

/* Counters or rows, by their index in the result, from the largest down. */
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
