/* The parts that html.c puts on the page. */
#ifndef PRESENT_FORMATS_HTML_PARTS_H
#define PRESENT_FORMATS_HTML_PARTS_H

#include "present/document.h"

/* Prints `text` as text, in an element or in a quoted attribute, between two pieces of markup. */
void html_put(FILE *out, const char *before, const char *text, const char *after);

void html_print_table(FILE *out, const struct table *table);

/* Prints the tree as JSON that is safe inside a script element. */
void html_print_flame(FILE *out, const struct flame *flame);

#endif
