/* The column that tells why a row missed, deoptimized or failed, and the advice under it. */
#ifndef SUMMARY_CAUSES_H
#define SUMMARY_CAUSES_H

#include "present/tables/summary.h"
#include "present/tables/topics.h"

/* Of one table. Give it the first two, and zeros. The summary's rows need not be the table's,
 * but its counters must. */
struct causes {
    const struct summary *summary;
    const struct topic *topic;

    /* Private. */
    struct strings reasons; /* the miss reasons that the table names */
};

/* These do nothing for a topic without causes. */
void causes_add_columns(struct causes *causes);
void causes_add_entries(struct causes *causes, const struct row *row); /* NULL for the rest */

/* Adds the notes, and releases. */
void causes_finish(struct causes *causes);

#endif
