/* What the page's scripts draw. */
#ifndef PRESENT_FORMATS_HTML_DATA_H
#define PRESENT_FORMATS_HTML_DATA_H

#include "present/document.h"

/* Prints the document's tables and flame as JSON, compressed with zlib and in base 64. */
void html_print_data(FILE *out, const struct document *document);

#endif
