/* Reads a topic's figures from the rows of a result. */
#ifndef PRESENT_TABLES_FIGURES_H
#define PRESENT_TABLES_FIGURES_H

#include "present/tables/summary.h"
#include "present/tables/topics.h"

/* By figure. That of a FIGURE_LONGEST is its bucket's index plus 1. */
struct amounts {
    uint64_t of[FIGURES];
};

struct figures {
    const struct summary *summary;
    const struct topic *topic;
    bool shown[FIGURES]; /* it has something to show */
    size_t lead;         /* the amount by which rows rank */
    struct amounts totals;

    /* Private. */
    uint32_t *uses; /* by counter: a bit for each level of each figure */
};

/* `placed` tells, by counter, which have rows by place. Returns whether there is a lead. The
 * figures can then be read from any view of the summary's result that keeps all its counters,
 * and must be released. */
bool figures_open(struct figures *figures, const struct summary *summary, const struct topic *topic,
                  const bool *placed);
void figures_release(struct figures *figures);

/* Whether a table of the topic tells all that the counter's own would. */
bool figures_cover(const struct figures *figures, size_t counter);

/* All 0 for a row that is NULL or has no place. */
struct amounts figures_of_row(const struct figures *figures, const struct row *row);

/* The rows that have any figure, by that one and then by their largest other. */
struct ranking figures_rank(const struct figures *figures, const struct result *result,
                            size_t figure);

/* Add to the current table. The lead has its share of the total beside it. */
void figures_add_columns(const struct figures *figures, const char *lead_heading);
void figures_add_entries(const struct figures *figures, const struct amounts *amounts);
void figures_add_lead(const struct figures *figures, uint64_t amount);

#endif
