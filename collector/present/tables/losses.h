/* The lost inline values of objects, beside the misses that their classes had for that reason. */
#ifndef PRESENT_TABLES_LOSSES_H
#define PRESENT_TABLES_LOSSES_H

#include "explain/classes.h"
#include "present/tables/summary.h"

#define LOSSES_REASON "lost_inline_values"

/* The misses for that reason, by the index of the row. */
struct classes losses_gather(const struct result *result);

/* For the current table, which is of losses: how often the row's class missed, and the place of
 * the largest row of those misses. They add nothing if no class did. A NULL key is the unattributed
 * rest. */
void losses_add_columns(const struct summary *summary, const struct classes *classes);
void losses_add_entries(const struct summary *summary, const struct classes *classes,
                        const struct key *key);

/* For a table of misses: notes on the losses of the classes that missed most. */
void losses_note_largest(const struct summary *summary);

#endif
