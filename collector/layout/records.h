/* Safe access to the records of a snapshot, whatever its bytes are. */
#ifndef LAYOUT_RECORDS_H
#define LAYOUT_RECORDS_H

#include "layout/snapshot.h"

struct records {
    const struct snapshot *snapshot;
    uint32_t *references; /* of the records that are soundly framed, rising */
    size_t count;
    uint32_t damaged_parts; /* bits: those with a segment that has anything else */
};

void records_open(struct records *records, const struct snapshot *snapshot);
void records_close(struct records *records);

/* The record at that reference if it has this kind and at least this size, or else NULL. The
 * reference may point into the middle of another, which gives nonsense but is safe. */
void *records_get(const struct snapshot *snapshot, uint32_t reference, uint32_t kind, size_t size);
const char *records_text(const struct snapshot *snapshot, uint32_t reference);

/* The text of the program record, which follows the script; or NULL. */
const char *records_program(const struct snapshot *snapshot);

#endif
