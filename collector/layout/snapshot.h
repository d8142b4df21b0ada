/* The bytes of one block at one time. They come from the target, and are not trusted. */
#ifndef LAYOUT_SNAPSHOT_H
#define LAYOUT_SNAPSHOT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

#include <vmtally/block.h>

/* All zeros is the empty snapshot: a block before it has counted anything. */
struct snapshot {
    struct vmt_block *block; /* the header, and the records after it */
    size_t size;             /* what we hold, whatever the header says */
};

/* While counts move between tallies, some are in both. */
static inline bool snapshot_is_moving(const struct vmt_block *header)
{
    return header->moves % 2;
}

/* Makes room for the block that starts with this header, zeroed but for the header.
 * Returns 0, -ENOMEM, or -EBADMSG if it is no block of ours. */
int snapshot_start(struct snapshot *snapshot, const struct vmt_block *header);
void snapshot_clear(struct snapshot *snapshot);

/* Reads a running process's block; if `nonce` is not 0, only that one. Silent. */
int snapshot_read_live(struct snapshot *snapshot, pid_t pid, uint64_t address, uint64_t nonce);

#endif
