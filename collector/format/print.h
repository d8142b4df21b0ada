/* What the writers of results and of comparisons share. */
#ifndef FORMAT_PRINT_H
#define FORMAT_PRINT_H

#include "base/output.h"
#include "format/format.h"
#include "summary/summary.h"

/* How much text, Markdown or HTML shows; `top` is --top, or 0. */
struct summary_room print_room(enum format format, size_t top);

/* Prints the document, or returns its error, and releases it. */
int print_document(FILE *out, enum format format, struct document *document);

/* Calls `print` and writes all that it printed at once, or nothing if it fails.
 * Reports any failure. */
int print_to_output(struct output *output, int (*print)(FILE *out, const void *context),
                    const void *context);

/* Repeats on stderr the warnings that are not in `told`, and adds them to it, unless
 * the user has them in view as part of a text result. */
void print_warnings(const struct strings *warnings, enum format format, const char *path,
                    struct strings *told);

#endif
