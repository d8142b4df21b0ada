/* Rates and running totals, from one interval's result after another. */
#ifndef TOP_RATES_H
#define TOP_RATES_H

#include "model/kind.h"
#include "model/result.h"

/* Past this many rows in a view, those that have been idle longest are forgotten. */
#define RATES_LIMIT 20000

enum rates_view {
    RATES_EVENTS,
    RATES_FUNCTIONS,
    RATES_PROCESSES,
    RATES_DETAILS,
    RATES_REGIONS,
    RATES_VIEWS
};
enum rates_order { RATES_BY_RATE, RATES_BY_TOTAL, RATES_BY_NAME, RATES_ORDERS };

/* The keys by which to count a selection. Details and regions cost the program more, so they are
 * only for the counters that say little without them. */
unsigned rates_keys(const struct vmt_selection *selection);
bool rates_has_view(unsigned keys, enum rates_view view);

/* One counter in one function, process, detail or region, or overall. Its texts are printable. */
struct rate {
    const char *counter;
    const char *who;   /* the function, PID, detail or region */
    const char *where; /* its file and line, or its script */
    uint64_t latest;   /* counted in the last interval */
    uint64_t total;
    uint64_t events; /* that a total of time was spent on; 0 if unknown */
    enum unit unit;
    bool estimate;

    /* Sizes are compared only within a section: CPU time, each kind of waiting, counts, each other
     * unit, and then the same again for what is unattributed. */
    unsigned section;
};

struct rates_query {
    enum rates_view view;
    enum rates_order order;
    const char *filter; /* words that must each be in one of a row's texts, in any case */
};

struct rates;

struct rates *rates_new(void);
void rates_free(struct rates *rates);

/* Returns 0 or a negative errno. */
int rates_add(struct rates *rates, const struct result *interval);

double rates_per_second(const struct rates *rates, const struct rate *rate);
double rates_seconds(const struct rates *rates); /* of all intervals */
uint64_t rates_forgotten(const struct rates *rates, enum rates_view view);

/* An array to free, whose rows last until the next rates_add(). */
const struct rate **rates_select(const struct rates *rates, const struct rates_query *query,
                                 size_t *count);

#endif
