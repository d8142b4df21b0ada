#include "layout/records.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/array.h"

static void walk_segment(struct records *records, unsigned number)
{
    const struct vmt_segment *segment = &records->snapshot->header.segments[number];

    for (uint32_t at = 0; at < segment->size;) {
        uint32_t reference = VMT_REFERENCE(number, at);
        const struct vmt_record *record =
            snapshot_at(records->snapshot, reference, sizeof(*record));

        if (!record || !record->kind || record->size < sizeof(*record) || record->size % 8 ||
            record->size > segment->size - at) {
            records->damaged_parts |= 1U << segment->part;
            break;
        }
        ARRAY_APPEND(records->references, records->count, reference);
        at += record->size;
    }
}

void records_open(struct records *records, const struct snapshot *snapshot)
{
    *records = (struct records){.snapshot = snapshot};
    for (unsigned i = 0; i < VMT_SEGMENTS; i++) {
        if (snapshot->segments[i])
            walk_segment(records, i);
    }
}

void records_close(struct records *records)
{
    free(records->references);
}

void *records_get(const struct snapshot *snapshot, uint32_t reference, uint32_t kind, size_t size)
{
    struct vmt_record *record = reference ? snapshot_at(snapshot, reference, size) : NULL;

    if (!record || record->kind != kind || record->size < size)
        return NULL;
    return snapshot_at(snapshot, reference, record->size);
}

const char *records_text(const struct snapshot *snapshot, uint32_t reference)
{
    const struct vmt_text *text = records_get(snapshot, reference, VMT_RECORD_TEXT, sizeof(*text));

    if (!text || !memchr(text->bytes, '\0', MIN(text->record.size - sizeof(*text), VMT_TEXT_LIMIT)))
        return NULL;
    return text->bytes;
}

const char *records_program(const struct snapshot *snapshot)
{
    uint32_t script = snapshot->header.script;
    const struct vmt_record *before =
        records_get(snapshot, script, VMT_RECORD_TEXT, sizeof(*before));
    const struct vmt_text *text =
        before ? records_get(snapshot, script + before->size, VMT_RECORD_PROGRAM, sizeof(*text))
               : NULL;

    return text && memchr(text->bytes, 0, text->record.size - sizeof(*text)) ? text->bytes : NULL;
}
