/* Printing in any format. If it draws documents, the document is made here. Functions that print
 * to a stream return 0 or an error for result_strerror(). */
#ifndef PRESENT_PRINT_H
#define PRESENT_PRINT_H

#include "base/output.h"
#include "present/format.h"

int print_result_as(const struct format *format, FILE *out, const struct printing *printing);
int print_comparison_as(const struct format *format, FILE *out,
                        const struct comparison *comparison);

/* Prints the document, or returns its error, and releases it. */
int print_document_as(const struct format *format, FILE *out, struct document *document);

/* Calls `print` and writes all that it printed at once, or nothing if it fails.
 * Reports any failure. */
int print_to_output(struct output *output, int (*print)(FILE *out, const void *context),
                    const void *context);

#endif
