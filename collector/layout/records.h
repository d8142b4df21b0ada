/* Safe access to the records of a snapshot, whatever its bytes are. */
#ifndef LAYOUT_RECORDS_H
#define LAYOUT_RECORDS_H

#include <stdbool.h>

#include "layout/snapshot.h"

struct records {
    const struct snapshot *snapshot;
    unsigned char *kinds; /* for each 8 bytes, the kind of record that starts there, or 0 */
    uint32_t end;         /* of the sound records */
    uint32_t tables;      /* tally and pairs records among them */
};

#define RECORDS_FIRST ((uint32_t)sizeof(struct vmt_block))

/* Returns 0 or -ENOMEM. It stops at the first record that is not sound. */
int records_open(struct records *records, const struct snapshot *snapshot);
void records_close(struct records *records);

/* The offset after that of a sound record. */
uint32_t records_next(const struct records *records, uint32_t offset);

/* NULL unless a sound record of that kind starts at `offset`. */
const void *records_get(const struct records *records, uint32_t offset, enum vmt_record_kind kind);
const char *records_text(const struct records *records, uint32_t offset);

/* As records_get(), but only once, so that work stays in step with the snapshot's size. */
const void *records_take(struct records *records, uint32_t offset, enum vmt_record_kind kind);

#endif
