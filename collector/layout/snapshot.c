#include "layout/snapshot.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <vmtally/protocol.h>

#include "base/memory.h"

#define READ_ATTEMPTS 20
#define READ_PAUSE_US 1000

static int read_header(const struct block_source *source, struct vmt_block *header)
{
    int err = source->read(source->context, source->address, 0, header, sizeof(*header));

    if (err)
        return err;
    if (header->magic != VMT_BLOCK_MAGIC || !header->nonce ||
        header->version != VMT_LAYOUT_VERSION ||
        header->size < offsetof(struct vmt_block, light_ns) || header->size > VMT_PAGE)
        return -EBADMSG;
    for (unsigned i = 0; i < VMT_SEGMENTS; i++) {
        if (header->segments[i].size > VMT_SEGMENT_LIMIT)
            return -EBADMSG;
    }
    return 0;
}

static int read_segments(const struct block_source *source, uint32_t parts,
                         struct snapshot *snapshot)
{
    int err = 0;

    parts &= ~snapshot->header.inherited_parts;
    for (unsigned i = 0; !err && i < VMT_SEGMENTS; i++) {
        const struct vmt_segment *segment = &snapshot->header.segments[i];

        if (!segment->address || !segment->size || segment->part >= VMT_PARTS_LIMIT ||
            !(parts & 1U << segment->part))
            continue;
        snapshot->segments[i] = memory_resize(NULL, segment->size, 1);
        err = source->read(source->context, segment->address, VMT_FIRST_PAGE(i),
                           snapshot->segments[i], segment->size);
    }
    return err;
}

/* Frees the snapshot unless all is well. */
static int conclude(int err, struct snapshot **snapshot)
{
    if (err) {
        snapshot_free(*snapshot);
        *snapshot = NULL;
    }
    return err;
}

static int start(const struct block_source *source, struct snapshot **snapshot)
{
    *snapshot = memory_alloc(1, sizeof(**snapshot));
    return conclude(read_header(source, &(*snapshot)->header), snapshot);
}

int snapshot_read(const struct block_source *source, uint32_t parts, struct snapshot **snapshot)
{
    int err = start(source, snapshot);

    return err ? err : conclude(read_segments(source, parts, *snapshot), snapshot);
}

/* Whether what was read between two looks at the header can be used. */
static int check_unchanged(const struct vmt_block *before, const struct vmt_block *after,
                           uint32_t parts)
{
    if (after->nonce != before->nonce)
        return -ESTALE;
    for (unsigned part = 0; part < VMT_PARTS_LIMIT; part++) {
        if (parts & 1U << part && after->frees[part] != before->frees[part])
            return -EAGAIN;
    }
    return before->moves % 2 || after->moves != before->moves ? -EAGAIN : 0;
}

static int read_once(const struct block_source *source, uint64_t nonce, uint32_t parts,
                     struct snapshot **read)
{
    struct vmt_block after;
    int err = start(source, read), changed;

    if (err)
        return err;
    if (nonce && (*read)->header.nonce != nonce)
        return conclude(-ESTALE, read);
    err = read_segments(source, parts, *read);
    changed = read_header(source, &after);
    if (!changed)
        changed = check_unchanged(&(*read)->header, &after, parts);
    (*read)->switched =
        !changed && (after.switches % 2 || after.switches != (*read)->header.switches);
    return conclude(changed ? changed : err, read);
}

/* Brings a checkpoint up to date, but leaves it closed once the stay that it was open for is over.
 * Returns whether that stay may have been ending. */
static bool follow_stay(struct vmt_checkpoint *stay, const struct vmt_checkpoint *now)
{
    if (!stay->open || !now || memcmp(stay, now, stay->record.size) == 0)
        return false;
    if (now->open == stay->open)
        memcpy(stay->counts, now->counts, stay->record.size - sizeof(*stay));
    else
        stay->open = 0;
    return true;
}

static bool follow_stays(struct snapshot *first, const struct snapshot *now)
{
    bool ending = false;

    for (unsigned i = 0; i < VMT_SEGMENTS; i++) {
        uint32_t at = VMT_REFERENCE(i, 0);
        struct vmt_record *record;

        while (first->header.segments[i].part == VMT_PART_REGIONS && VMT_SEGMENT_OF(at) == i &&
               (record = snapshot_at(first, at, sizeof(*record))) && record->size &&
               snapshot_at(first, at, record->size)) {
            if (record->kind == VMT_RECORD_CHECKPOINT &&
                record->size >= sizeof(struct vmt_checkpoint))
                ending |= follow_stay((void *)record, snapshot_at(now, at, record->size));
            at += record->size;
        }
    }
    return ending;
}

/* The growth of a region that was left meanwhile is in neither place. So we read until that can
 * only be so of stays that began after the first reading. */
static int read_past_stays(const struct block_source *source, uint32_t parts,
                           struct snapshot *first, struct snapshot **read)
{
    for (int attempt = 0; attempt < READ_ATTEMPTS; attempt++) {
        int err = read_once(source, first->header.nonce, parts, read);

        if (err || !(*read)->switched)
            return err;
        err = read_once(source, first->header.nonce, VMT_PART(REGIONS), &(*read)->again);
        if (!err)
            err = check_unchanged(&first->header, &(*read)->again->header, parts);
        if (err || !follow_stays(first, (*read)->again))
            return conclude(err, read);
        conclude(-EAGAIN, read);
    }
    return -EAGAIN;
}

static int read_totals(const struct block_source *source, uint64_t nonce, uint32_t parts,
                       struct snapshot **read)
{
    int err = read_once(source, nonce, parts, read);
    struct snapshot *first = *read;

    if (err || !first->switched || !(parts & VMT_PART(REGIONS)))
        return err;
    err = read_past_stays(source, parts, first, read);
    snapshot_free(first);
    return err;
}

/* The totals come first and the rows afterwards, so that every count in a total has reached its
 * site. Whatever a counter has subtracted from it is taken from the second reading too. */
static int read_twice(const struct block_source *source, uint64_t nonce, uint32_t parts,
                      struct snapshot **read)
{
    int err = read_totals(source, nonce, parts & ~VMT_PART(ROWS), read);

    if (err || !(parts & (VMT_PART(PAIRS) | VMT_PART(ROWS))))
        return err;
    err = read_once(source, (*read)->header.nonce, parts & ~VMT_PART(PAIRS), &(*read)->later);
    if (!err)
        err = check_unchanged(&(*read)->header, &(*read)->later->header, parts);
    return conclude(err, read);
}

int snapshot_read_live(const struct block_source *source, uint64_t nonce, uint32_t parts,
                       struct snapshot **snapshot)
{
    int err = read_twice(source, nonce, parts, snapshot);

    for (int attempt = 1; err == -EAGAIN && attempt < READ_ATTEMPTS; attempt++) {
        usleep(READ_PAUSE_US);
        err = read_twice(source, nonce, parts, snapshot);
    }
    return err;
}

static void free_one(struct snapshot *snapshot)
{
    for (unsigned i = 0; snapshot && i < VMT_SEGMENTS; i++)
        free(snapshot->segments[i]);
    free(snapshot);
}

void snapshot_free(struct snapshot *snapshot)
{
    while (snapshot) {
        struct snapshot *later = snapshot->later;

        free_one(snapshot->again);
        free_one(snapshot);
        snapshot = later;
    }
}

void *snapshot_at(const struct snapshot *snapshot, uint32_t reference, size_t size)
{
    uint32_t segment = VMT_SEGMENT_OF(reference), offset = VMT_OFFSET_OF(reference);

    if (segment >= VMT_SEGMENTS || !snapshot->segments[segment] || offset % 8 ||
        offset + size > snapshot->header.segments[segment].size)
        return NULL;
    return snapshot->segments[segment] + offset;
}
