#include "runtime/line_sites.h"

#include <string.h>

uint16_t vmt_no_lines[VMT_UNITS_LIMIT];

static uint16_t index_of(struct vmt_lines *lines, int line)
{
    for (uint32_t i = lines->length; i-- > 0;) {
        if (lines->lines[i] == line)
            return (uint16_t)i;
    }
    lines->lines[lines->length] = line;
    return (uint16_t)lines->length++;
}

/* Code that is compiled again and again gets the same record, and so the same sites. */
uint32_t vmt_lines_intern(size_t units, vmt_next_line *next_line, void *context)
{
    /* Guarded by the lock. */
    static uint16_t indices[VMT_UNITS_LIMIT];
    static union {
        struct vmt_lines lines;
        char bytes[sizeof(struct vmt_lines) + VMT_UNITS_LIMIT * (sizeof(__s32) + sizeof(uint16_t))];
    } draft;
    struct vmt_lines *lines = &draft.lines;
    uint32_t reference;
    size_t size;

    vmt_lock();
    lines->length = 0;
    for (size_t unit = 0; unit < units; unit++) {
        int line = next_line(context);
        bool same = unit && lines->lines[indices[unit - 1]] == line;

        indices[unit] = same ? indices[unit - 1] : index_of(lines, line);
    }
    size = sizeof(*lines) + lines->length * sizeof(*lines->lines);
    memcpy(draft.bytes + size, indices, units * sizeof(*indices));
    for (size += units * sizeof(*indices); size % 8; size++)
        draft.bytes[size] = 0;
    lines->record = (struct vmt_record){VMT_RECORD_LINES, (uint32_t)size};
    reference = vmt_rows_intern(&lines->record, size);
    vmt_unlock();
    return reference;
}

struct vmt_line_sites *vmt_line_sites_intern(struct vmt_writer *writer, uint32_t slot,
                                             uint32_t context, uint32_t lines,
                                             const struct vmt_hit *hit)
{
    static union {
        struct vmt_line_sites sites;
        char bytes[sizeof(struct vmt_line_sites) + sizeof(__u64)];
    } unattributed = {.sites.function = VMT_NO_ROOM};
    struct vmt_line_sites key = {.tally = writer->tables[VMT_TALLY], .slot = slot, .lines = lines};
    uint32_t reference = VMT_NO_ROOM;

    vmt_lock();
    key.function = vmt_rows_place(writer, context, hit);
    if (key.function != VMT_NO_ROOM && lines != VMT_NO_ROOM) {
        size_t length = ((const struct vmt_lines *)vmt_at(lines))->length;

        key.record.kind = VMT_RECORD_LINE_SITES;
        key.record.size = (uint32_t)(sizeof(key) + length * sizeof(*key.counts));
        reference = vmt_block_find(VMT_PART_ROWS, &key.record, sizeof(key));
        if (!reference && (reference = vmt_rows_intern(&key.record, sizeof(key))) != VMT_NO_ROOM)
            writer->sites++;
    }
    vmt_unlock();
    return reference == VMT_NO_ROOM ? &unattributed.sites : vmt_at(reference);
}
