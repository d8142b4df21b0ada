/* What the formats share that print a summary's tables: text, Markdown and HTML. */
#ifndef FORMAT_TABLES_H
#define FORMAT_TABLES_H

#include "present/format.h"
#include "present/tables/summary.h"

struct table_style {
    int (*print)(FILE *out, const struct document *document); /* 0, or a negative errno */
    struct summary_room room;                                 /* unless --top is given */
};

int tables_print_result(FILE *out, const struct table_style *style,
                        const struct printing *printing);
int tables_print_comparison(FILE *out, const struct table_style *style,
                            const struct comparison *comparison);

/* Prints the document, or returns its error, and releases it. */
int tables_print(FILE *out, const struct table_style *style, struct document *document);

#endif
