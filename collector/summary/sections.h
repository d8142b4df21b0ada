/* The sections of a summary. Each is made in the file of its name. */
#ifndef SUMMARY_SECTIONS_H
#define SUMMARY_SECTIONS_H

#include "summary/context.h"

void summary_opcodes(const struct summary *summary);
void summary_specialization(const struct summary *summary);
void summary_gc(const struct summary *summary);
void summary_gil(const struct summary *summary);
void summary_matrix(const struct summary *summary);
void summary_places(const struct summary *summary);
void summary_sources(const struct summary *summary);

/* A table of the families whose hit rates differ. Both summaries have the same document. */
void summary_hit_rate_changes(const struct summary *base, const struct summary *head);

/* Adds the line of advice for a miss reason to the current table, if it is a known one. */
void summary_advise(const struct summary *summary, const char *name);

/* Whether the counter is one of the runs from which a hit rate follows, and all of its family's
 * were counted. */
bool summary_is_rated(const struct summary *summary, const char *counter);

/* Explains in the current table why there are more failure reasons than failures, if so. */
void summary_note_extra_reasons(const struct summary *summary);

#endif
