/* A code object's co_linetable, which has had one format since CPython 3.11. */
#ifndef SYMBOLS_LINES_H
#define SYMBOLS_LINES_H

#include <stddef.h>
#include <stdint.h>

struct line_table {
    const uint8_t *bytes; /* may be anything */
    size_t size;
    int32_t first_line;
};

/* The line of a code unit, or 0 if it has none. */
int32_t lines_find(const struct line_table *table, uint32_t unit);

#endif
