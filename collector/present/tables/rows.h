/* The tables of one topic's rows, by one choice of keys. */
#ifndef PRESENT_TABLES_ROWS_H
#define PRESENT_TABLES_ROWS_H

#include "present/tables/figures.h"

/* `callees` is NULL, or has the totals to show beside each row's own amount. Returns whether
 * it had any. */
bool rows_list(const struct figures *figures, const struct result *result,
               const struct result *callees);

/* One folded table, of a result by stack. */
void rows_list_stacks(const struct figures *figures, const struct result *result);

#endif
