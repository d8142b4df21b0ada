/* Printing a comparison. */
#ifndef FORMAT_CHANGES_H
#define FORMAT_CHANGES_H

#include "model/comparison.h"
#include "summary/document.h"

void changes_print_json(FILE *out, const struct comparison *comparison);
void changes_print_csv(FILE *out, const struct comparison *comparison);

/* Fills an empty document, with at most `rows` in each table. */
void changes_summarize(struct document *document, const struct comparison *comparison, size_t rows);

#endif
