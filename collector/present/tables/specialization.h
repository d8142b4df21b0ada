/* Hit rates by family, and why specialization failed or missed. */
#ifndef PRESENT_TABLES_SPECIALIZATION_H
#define PRESENT_TABLES_SPECIALIZATION_H

#include "present/tables/summary.h"

void specialization_add_tables(const struct summary *summary);

/* A table of the families whose hit rates differ. Both summaries have the same document. */
void specialization_add_changes(const struct summary *base, const struct summary *head);

/* Adds the line of advice for a miss reason to the current table, if it is a known one. */
void specialization_advise(const struct summary *summary, const char *name);

/* Whether the counter is one of the runs from which a hit rate follows, and all of its family's
 * were counted. */
bool specialization_is_rated(const struct summary *summary, const char *counter);

/* Explains in the current table why there are more failure reasons than failures, if so. */
void specialization_note_extra_reasons(const struct summary *summary);

/* Notes which families have missed and have no reasons, and why. */
void specialization_note_reasonless(const struct summary *summary);

#endif
