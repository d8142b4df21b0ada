/* The tables of a report. Each function is in the file of its last word, and adds nothing if the
 * result has no counts for it. */
#ifndef PRESENT_TABLES_TABLES_H
#define PRESENT_TABLES_TABLES_H

#include "present/tables/summary.h"

void tables_add_gc(const struct summary *summary);
void tables_add_gil(const struct summary *summary);
void tables_add_matrix(const struct summary *summary);
void tables_add_opcodes(const struct summary *summary);
void tables_add_places(const struct summary *summary);
void tables_add_regions(const struct summary *summary);

#endif
