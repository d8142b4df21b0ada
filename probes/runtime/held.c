#include "runtime/held.h"

#include <sys/param.h>

#include "runtime/shares.h"
#include "runtime/stacks.h"
#include "runtime/system.h"

#define FIRST_EPOCH_BITS 24 /* 17 ms */
/* Each sample walks its stack anew, so with no limit deep recursion would take quadratic time. */
#define REACH ((size_t)2 * VMT_DEPTH_LIMIT)

/* As in a row's key. */
static uint32_t context_of(struct vmt_writer *writer, const struct vmt_hit *hit)
{
    struct vmt_call call = {.record = {VMT_RECORD_CALL, sizeof(call)}, .depth = 1};

    if (writer->row_wants & VMT_WANT(BY_THREAD))
        call.thread = vmt_rows_thread(vmt_own_tid());
    if (!(writer->row_wants & VMT_WANT(BY_STACK)) || call.thread == VMT_NO_ROOM)
        return call.thread;
    return vmt_host_has_code(hit) ? vmt_stacks_find_within(writer, hit, call.thread, REACH)
                                  : vmt_rows_intern(&call.record, sizeof(call));
}

static uint32_t intern_size(size_t size)
{
    return vmt_block_intern_text(VMT_PART_ROWS, size <= 32    ? VMT_TINY_BLOCKS
                                                : size <= 512 ? VMT_SMALL_BLOCKS
                                                              : VMT_LARGE_BLOCKS);
}

/* Adds to the sample's site, and copies its place. */
static void add_to_row(struct vmt_writer *writer, const struct vmt_hit *hit, size_t size,
                       uint64_t weight, struct vmt_held *place)
{
    struct vmt_frame frame = vmt_host_frame(hit);
    const struct vmt_row_key key = {
        .where = frame.where,
        .version = frame.version,
        .slot = VMT_SLOT(memory.allocated_bytes),
        .detail = writer->row_wants & VMT_WANT(BY_DETAIL) ? intern_size(size) : 0,
        .region = writer->row_region,
        .context = context_of(writer, hit),
    };
    __u64 *count = vmt_rows_count_of(writer, key, hit);
    const struct vmt_site *site = vmt_rows_site_of(count);

    vmt_rows_add(count, weight);
    if (site) {
        place->function = site->function;
        place->line = site->line;
    }
}

static struct vmt_held *intern(const struct vmt_held *key)
{
    uint32_t held = vmt_rows_intern(&key->record, offsetof(struct vmt_held, epoch_bits));

    return held == VMT_NO_ROOM ? NULL : vmt_at(held);
}

struct vmt_held *vmt_held_count(struct vmt_writer *writer, const struct vmt_writer *own,
                                const struct vmt_hit *hit, size_t size, uint64_t weight,
                                int64_t began_ns)
{
    const struct vmt_held nowhere = {{VMT_RECORD_HELD, sizeof(nowhere)}, (uint64_t)began_ns};
    const char *region = own ? vmt_shares_region(own) : NULL;
    /* It comes first, so that it is there when the rows are full. */
    struct vmt_held *rest = intern(&nowhere), place = nowhere;

    if (writer->parts & VMT_PART(REGIONS)) {
        vmt_set_region(writer, region);
        place.region = region ? vmt_block_intern_text(VMT_PART_ROWS, region) : 0;
    }
    if (writer->row_wants)
        add_to_row(writer, hit, size, weight, &place);
    writer->counts->memory.allocated_bytes += weight;
    return intern(&place) ?: rest;
}

static void double_epochs(struct vmt_held *held)
{
    for (size_t i = 0; i < VMT_EPOCHS; i++)
        held->since[i] = i < VMT_EPOCHS / 2 ? held->since[2 * i] + held->since[2 * i + 1] : 0;
    held->epoch_bits++;
}

void vmt_held_add(struct vmt_held *held, uint64_t bytes, int64_t now_ns)
{
    uint64_t age_ns = (uint64_t)MAX(now_ns - (int64_t)held->began_ns, 0);

    held->epoch_bits = MAX(held->epoch_bits, FIRST_EPOCH_BITS);
    while (age_ns >> held->epoch_bits >= VMT_EPOCHS)
        double_epochs(held);
    held->since[age_ns >> held->epoch_bits] += bytes;
    held->bytes += bytes;
    vmt_live_bytes += bytes;
}

void vmt_held_subtract(struct vmt_held *held, uint64_t bytes)
{
    held->bytes -= bytes;
    vmt_live_bytes -= bytes;
    for (size_t i = VMT_EPOCHS; bytes && i-- > 0;) {
        uint64_t part = MIN(bytes, held->since[i]);

        held->since[i] -= part;
        bytes -= part;
    }
}
