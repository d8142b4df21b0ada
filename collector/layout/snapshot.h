/* The bytes of one block at one time. They come from the target, and are not trusted. */
#ifndef LAYOUT_SNAPSHOT_H
#define LAYOUT_SNAPSHOT_H

#include <stddef.h>
#include <stdint.h>

#include <vmtally/block.h>

struct snapshot {
    struct vmt_block header;
    char *segments[VMT_SEGMENTS]; /* NULL for those that were not read */

    /* These are only for a block that was changing while it was read. */
    bool switched;          /* a writer changed its region meanwhile */
    struct snapshot *again; /* the regions once more, to show which writers did not; or NULL */
    struct snapshot *later; /* read straight afterwards, and has the rows; or NULL */
};

/* Where a block's bytes come from. `page` numbers them as BPF does: 0 is the header's, and a
 * segment's pages are consecutive. Returns 0 or a negative errno. */
struct block_source {
    int (*read)(void *context, uint64_t address, uint32_t page, void *into, size_t size);
    void *context;
    uint64_t address; /* of the block */
};

/* Reads the header, and the segments of these parts (bits by enum vmt_part).
 * Returns 0, the source's error, or -EBADMSG if it is no block of ours. */
int snapshot_read(const struct block_source *source, uint32_t parts, struct snapshot **snapshot);

/* The same for a block that may be in use; if `nonce` is not 0, only that one. It also fails with
 * -ESTALE if the block is another, and -EAGAIN if counts or parts never stopped moving. */
int snapshot_read_live(const struct block_source *source, uint64_t nonce, uint32_t parts,
                       struct snapshot **snapshot);

void snapshot_free(struct snapshot *snapshot);

/* These many bytes at a reference, or NULL if the snapshot lacks any of them. */
void *snapshot_at(const struct snapshot *snapshot, uint32_t reference, size_t size);

/* While sys._stats_clear() moves counts, some are in two places. */
static inline bool snapshot_is_moving(const struct snapshot *snapshot)
{
    return snapshot->header.moves % 2;
}

#endif
