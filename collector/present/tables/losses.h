/* Objects lose their inline values at one line, and miss at others. This joins the two by the
 * name of the class, which the details of both hold. */
#ifndef SUMMARY_LOSSES_H
#define SUMMARY_LOSSES_H

#include "present/tables/summary.h"

#define LOSSES_REASON "lost_inline_values"

/* The misses of each class for that reason. */
struct losses {
    const struct summary *summary;
    struct class_misses *classes; /* NULL if no row tells of any */
};

struct losses losses_gather(const struct summary *summary);
void losses_release(struct losses *losses);

/* For the current table, which is of losses: how often the row's class missed, and the place of
 * the largest row of those misses. They add nothing if no class did. A NULL key is the unattributed
 * rest. */
void losses_add_columns(const struct losses *losses);
void losses_add_entries(const struct losses *losses, const struct key *key);

/* For a table of misses: notes on the losses of the classes that missed most. */
void losses_note_largest(const struct summary *summary);

#endif
