/* Findings as tables. */
#ifndef SUMMARY_EXPLANATION_H
#define SUMMARY_EXPLANATION_H

#include "explain/findings.h"
#include "present/tables/summary.h"

/* Fills an empty document with the findings alone, in as many as fit a screen if `is_brief`. */
void explanation_build(struct document *document, const struct result *result,
                       const struct findings *findings, bool is_brief);

/* Adds all the findings to a document. */
void explanation_add(struct document *document, const struct findings *findings);

#endif
