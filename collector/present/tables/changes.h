/* A comparison for people. */
#ifndef SUMMARY_CHANGES_H
#define SUMMARY_CHANGES_H

#include "model/comparison.h"
#include "present/tables/summary.h"

/* Fills an empty document. */
void changes_summarize(struct document *document, const struct comparison *comparison,
                       const struct summary_room *room);

#endif
