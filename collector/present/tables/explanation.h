/* Findings as tables. */
#ifndef PRESENT_TABLES_EXPLANATION_H
#define PRESENT_TABLES_EXPLANATION_H

#include "explain/findings.h"
#include "present/document.h"

/* Fills an empty document with the findings alone. */
void explanation_build(struct document *document, const struct result *result,
                       const struct findings *findings);

/* Adds their table to a document. */
void explanation_add(struct document *document, const struct findings *findings);

#endif
