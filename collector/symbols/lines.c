#include "symbols/lines.h"

/* Only the first byte of an entry has this bit. Then come 4 bits of form, and 3 of length. */
#define STARTS_ENTRY 0x80
#define VARINT_GOES_ON 0x40
#define PAIR_HAS_NO_LINE (-128)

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

static int64_t find_in_entries(const struct line_table *table, uint32_t unit)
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
            return form != NO_LINE ? line : 0;
    }
    return 0;
}

/* 3.9: each pair has the bytes of code until the line changes, and by how much it does. */
static int64_t find_in_steps(const struct line_table *table, uint32_t unit)
{
    int64_t line = table->first_line;
    uint64_t covered = 0;

    if (table->size % 2)
        return 0;
    for (size_t at = 0; at < table->size; at += 2) {
        covered += table->bytes[at];
        if (2ULL * unit < covered)
            break;
        line += (int8_t)table->bytes[at + 1];
    }
    return line;
}

/* 3.10: each pair has the bytes of a range of code, and the change of line that leads to it. */
static int64_t find_in_ranges(const struct line_table *table, uint32_t unit)
{
    int64_t line = table->first_line;
    uint64_t covered = 0;

    for (size_t at = 0; at + 1 < table->size; at += 2) {
        int8_t change = (int8_t)table->bytes[at + 1];

        covered += table->bytes[at];
        line += change == PAIR_HAS_NO_LINE ? 0 : change;
        if (2ULL * unit < covered)
            return change == PAIR_HAS_NO_LINE ? 0 : line;
    }
    return 0;
}

int32_t lines_find(const struct line_table *table, uint32_t unit)
{
    int64_t line = table->minor == 9    ? find_in_steps(table, unit)
                   : table->minor == 10 ? find_in_ranges(table, unit)
                                        : find_in_entries(table, unit);

    return line > 0 && line <= INT32_MAX ? (int32_t)line : 0;
}
