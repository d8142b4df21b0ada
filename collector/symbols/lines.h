/* A code object's table of lines. 3.9 and 3.10 each have a format, and later versions share one. */
#ifndef SYMBOLS_LINES_H
#define SYMBOLS_LINES_H

#include <stddef.h>
#include <stdint.h>

struct line_table {
    const uint8_t *bytes; /* may be anything */
    size_t size;
    int32_t first_line;
    unsigned minor; /* of CPython's version */
};

/* The line of a code unit, or 0 if it has none. */
int32_t lines_find(const struct line_table *table, uint32_t unit);

#endif
