#include "layout/records.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#define ALIGNMENT 8

static const struct vmt_record *record_at(const struct records *records, uint32_t offset)
{
    return (const void *)((const char *)records->snapshot->block + offset);
}

static bool has_its_size(const struct vmt_record *record)
{
    size_t room = record->size - sizeof(*record);

    switch (record->kind) {
    case VMT_RECORD_TALLY:
        return record->size == sizeof(struct vmt_tally);
    case VMT_RECORD_PAIRS:
        return record->size == sizeof(struct vmt_pairs);
    case VMT_RECORD_TEXT:
        return room <= VMT_TEXT_LIMIT && memchr(record + 1, '\0', room);
    case VMT_RECORD_FUNCTION:
        return record->size == sizeof(struct vmt_function);
    case VMT_RECORD_SITE:
        return record->size == sizeof(struct vmt_site);
    default:
        return false;
    }
}

int records_open(struct records *records, const struct snapshot *snapshot)
{
    /* Names of regions and the script are text too, and may come on top of the rows. */
    size_t rows_room = 2 * (size_t)VMT_ROWS_LIMIT;

    *records = (struct records){snapshot, calloc(snapshot->size / ALIGNMENT, 1), RECORDS_FIRST, 0};
    if (!records->kinds)
        return -ENOMEM;
    while (snapshot->size - records->end >= sizeof(struct vmt_record)) {
        const struct vmt_record *record = record_at(records, records->end);

        if (record->size < sizeof(*record) || record->size % ALIGNMENT ||
            record->size > snapshot->size - records->end || !has_its_size(record))
            break;
        if (record->kind == VMT_RECORD_TALLY || record->kind == VMT_RECORD_PAIRS)
            records->tables++;
        else if (__builtin_sub_overflow(rows_room, record->size, &rows_room))
            break;
        records->kinds[records->end / ALIGNMENT] = (unsigned char)record->kind;
        records->end += record->size;
    }
    return 0;
}

void records_close(struct records *records)
{
    free(records->kinds);
}

uint32_t records_next(const struct records *records, uint32_t offset)
{
    return offset + record_at(records, offset)->size;
}

const void *records_get(const struct records *records, uint32_t offset, enum vmt_record_kind kind)
{
    if (offset >= records->end || offset % ALIGNMENT || records->kinds[offset / ALIGNMENT] != kind)
        return NULL;
    return record_at(records, offset);
}

const char *records_text(const struct records *records, uint32_t offset)
{
    const struct vmt_text *text = records_get(records, offset, VMT_RECORD_TEXT);

    return text ? text->bytes : NULL;
}

const void *records_take(struct records *records, uint32_t offset, enum vmt_record_kind kind)
{
    const void *record = records_get(records, offset, kind);

    if (record)
        records->kinds[offset / ALIGNMENT] = 0;
    return record;
}
