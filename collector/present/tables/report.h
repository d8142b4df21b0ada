/* A result for people. */
#ifndef PRESENT_TABLES_REPORT_H
#define PRESENT_TABLES_REPORT_H

#include "present/document.h"

/* Fills an empty document from a result that has been through a view. */
void report_build(struct document *document, const struct result *result);

/* Adds its tables alone. */
void report_add_tables(struct document *document, const struct result *result);

#endif
