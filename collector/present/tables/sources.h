/* The lines of source that the page can show. */
#ifndef PRESENT_TABLES_SOURCES_H
#define PRESENT_TABLES_SOURCES_H

#include "present/document.h"

/* Adds a table for each file of the document's flame that is still as it ran. */
void sources_add(struct document *document, const struct result *result);

#endif
