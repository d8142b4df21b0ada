#include "layout/snapshot.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "target/proc.h"

#define READ_ATTEMPTS 20
#define READ_PAUSE_US 1000

int snapshot_start(struct snapshot *snapshot, const struct vmt_block *header)
{
    *snapshot = (struct snapshot){0};
    if (header->magic != VMT_BLOCK_MAGIC || header->version != VMT_LAYOUT_VERSION ||
        !header->nonce || header->size < sizeof(*header) || header->size > VMT_BLOCK_LIMIT)
        return -EBADMSG;
    snapshot->block = calloc(1, header->size);
    if (!snapshot->block)
        return -ENOMEM;
    *snapshot->block = *header;
    snapshot->size = header->size;
    return 0;
}

void snapshot_clear(struct snapshot *snapshot)
{
    free(snapshot->block);
    *snapshot = (struct snapshot){0};
}

static int read_once(struct snapshot *snapshot, pid_t pid, uint64_t address, uint64_t nonce)
{
    struct vmt_block before, after;
    int err = proc_read_memory(pid, address, &before, sizeof(before));

    if (!err)
        err = nonce && before.nonce != nonce ? -ESTALE : snapshot_start(snapshot, &before);
    if (!err)
        err = proc_read_memory(pid, address + sizeof(before), snapshot->block + 1,
                               snapshot->size - sizeof(before));
    if (!err)
        err = proc_read_memory(pid, address, &after, sizeof(after));
    if (err)
        return err;
    if (after.nonce != before.nonce)
        return -ESTALE;
    return snapshot_is_moving(&before) || after.moves != before.moves ? -EAGAIN : 0;
}

int snapshot_read_live(struct snapshot *snapshot, pid_t pid, uint64_t address, uint64_t nonce)
{
    int err = -EAGAIN;

    *snapshot = (struct snapshot){0};
    for (int attempt = 0; err == -EAGAIN && attempt < READ_ATTEMPTS; attempt++) {
        if (attempt)
            usleep(READ_PAUSE_US);
        err = read_once(snapshot, pid, address, nonce);
        if (err)
            snapshot_clear(snapshot);
    }
    return err;
}
