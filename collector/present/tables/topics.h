/* A topic is what one table by place is about: related counters, side by side. */
#ifndef PRESENT_TABLES_TOPICS_H
#define PRESENT_TABLES_TOPICS_H

#include <stdbool.h>
#include <stddef.h>

#define FIGURES 6

/* Counters that other tables read too. */
#define TOPIC_REGION_TIME "region.cpu_ns"
#define TOPIC_REGION_ENTRIES "region.entries"
#define TOPIC_LOSSES "instance.lost_inline_values"

/* An outcome of specialization is counted up to three times over, at rising levels of detail.
 * All else has only the first level. */
enum level { LEVEL_WHOLE, LEVEL_FORMS, LEVEL_REASONS, LEVELS };

enum figure_type {
    FIGURE_AMOUNT,  /* the sum of its counters, at their fullest level */
    FIGURE_PART,    /* that sum, as a share of the first figure */
    FIGURE_LONGEST, /* its counters are buckets: the last that is not empty */
    FIGURE_EACH,    /* the first figure, divided by the second */
};

/* One column. */
struct figure {
    const char *heading; /* NULL for the name of its unit */
    const char *globs[LEVELS];
    enum figure_type type;
    bool ranks; /* it gets the table again, in its own order, if that shows other rows */
    bool alone; /* its counters get their own tables too */
};

/* Rows rank by the first amount that has any. */
struct topic {
    const char *title;
    struct figure figures[FIGURES];
    const char *detail; /* what its counters' detail is, if that is of first interest */
    bool sums_details;  /* it gets a table by detail alone too */
    bool is_literal;    /* its only glob is a counter's name, whatever that holds */
    bool is_of_losses;  /* each row has the misses of its class beside it */

    /* If it is an outcome of specialization, the name of that. Each row then has its causes. */
    const char *outcome;
};

/* In the order of their tables. It ends with zeros. */
extern const struct topic topics[];

/* The topic of a counter that none of those shows. It borrows the name. */
struct topic topic_of_counter(const char *counter);

/* LEVELS if the counter is no part of the figure. */
enum level topic_level(const struct topic *topic, size_t figure, const char *counter);

#endif
