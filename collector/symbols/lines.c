#include "symbols/lines.h"

/* Only the first byte of an entry has this bit. Then come 4 bits of form, and 3 of length. */
#define STARTS_ENTRY 0x80
#define VARINT_GOES_ON 0x40

enum form { SAME_LINE = 10, NO_COLUMNS = 13, LONG_FORM = 14, NO_LINE = 15 };

static int64_t read_signed(const uint8_t *at, const uint8_t *end)
{
    int64_t value = 0;

    for (unsigned shift = 0; at < end && shift < 32; shift += 6) {
        value |= (int64_t)(*at & (VARINT_GOES_ON - 1)) << shift;
        if (!(*at++ & VARINT_GOES_ON))
            break;
    }
    return value & 1 ? -(value >> 1) : value >> 1;
}

int32_t lines_find(const struct line_table *table, uint32_t unit)
{
    const uint8_t *end = table->bytes + table->size;
    int64_t line = table->first_line;
    uint64_t covered = 0;

    for (const uint8_t *at = table->bytes; at < end; at++) {
        unsigned form = *at >> 3 & 0xF;

        if (!(*at & STARTS_ENTRY))
            continue;
        if (form == NO_COLUMNS || form == LONG_FORM)
            line += read_signed(at + 1, end);
        else if (form > SAME_LINE && form != NO_LINE)
            line += form - SAME_LINE;
        covered += (*at & 7) + 1;
        if (unit < covered)
            return form != NO_LINE && line > 0 && line <= INT32_MAX ? (int32_t)line : 0;
    }
    return 0;
}
