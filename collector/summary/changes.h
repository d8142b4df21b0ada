/* A comparison for people. */
#ifndef SUMMARY_CHANGES_H
#define SUMMARY_CHANGES_H

#include "model/comparison.h"
#include "summary/document.h"

/* Fills an empty document, with at most `rows` in each table. */
void changes_summarize(struct document *document, const struct comparison *comparison, size_t rows);

#endif
