/* A comparison for people. */
#ifndef PRESENT_TABLES_CHANGES_H
#define PRESENT_TABLES_CHANGES_H

#include "compare/comparison.h"
#include "present/document.h"

/* Fills an empty document. */
void changes_build(struct document *document, const struct comparison *comparison);

#endif
