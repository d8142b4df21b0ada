#include "runtime/shares.h"

#include <string.h>

#include <vmtally/catalogue.h>

#define STRIDE 64 /* counts that are compared at once; most strides have not changed */

/* One writer's shares of one region. */
struct region_shares {
    struct vmt_record record;
    uint32_t region; /* text */
    uint32_t tally;
    /* The rest is not part of the key. */
    struct vmt_writer *writer;
    uint32_t shares[VMT_TABLES]; /* the newest record of a list */
    uint32_t phases[VMT_TABLES];
};

static const struct {
    uint32_t first_slot;
    uint32_t length;
} shapes[VMT_TABLES] = {
    [VMT_TALLY] = {0, VMT_SLOTS},
    [VMT_PAIRS] = {VMT_SLOTS, VMT_OPCODES *VMT_OPCODES},
};

static uint32_t *indices_of(struct vmt_shares *shares)
{
    return (uint32_t *)&shares->shares[shares->length];
}

/* The first index from `at` on at which the two differ, or `length`. */
static uint32_t next_change(const __u64 *now, const __u64 *before, uint32_t at, uint32_t length)
{
    while (at < length) {
        if (at % STRIDE == 0 && at + STRIDE <= length &&
            memcmp(now + at, before + at, STRIDE * sizeof(*now)) == 0)
            at += STRIDE;
        else if (now[at] == before[at])
            at++;
        else
            break;
    }
    return at;
}

#define EACH_CHANGE(at, start, now, before, length)                                                \
    for (uint32_t at = (start); (at = next_change(now, before, at, length)) < (length); at++)

/* Adds the growth to the shares that there are, and takes it out of the checkpoint. */
static void add_to_shares(uint32_t list, const __u64 *counts, struct vmt_checkpoint *checkpoint)
{
    while (list) {
        struct vmt_shares *shares = vmt_at(list);

        for (uint32_t i = 0; i < shares->length; i++) {
            uint32_t at = indices_of(shares)[i];
            __u64 growth = counts[at] - checkpoint->counts[at];

            VMT_PUBLISH(shares->shares[i], (shares->shares[i] + (growth << 1)) ^ VMT_PHASE);
            if (growth)
                VMT_PUBLISH(checkpoint->counts[at], counts[at]);
        }
        list = shares->next;
    }
}

/* Makes shares for the growth that is left. */
static bool add_new_shares(struct region_shares *own, enum vmt_table_number table,
                           const __u64 *counts, const struct vmt_checkpoint *checkpoint)
{
    uint32_t length = shapes[table].length, changes = 0, filled = 0;
    uint32_t start = next_change(counts, checkpoint->counts, 0, length);
    struct vmt_shares *shares;

    EACH_CHANGE (at, start, counts, checkpoint->counts, length)
        changes++;
    if (!changes)
        return true;
    shares = vmt_block_reserve(VMT_PART_REGIONS, VMT_RECORD_SHARES,
                               sizeof(*shares) + changes * (sizeof(__u64) + sizeof(__u32)));
    if (!shares)
        return false;
    shares->checkpoint = own->writer->checkpoints[table];
    shares->region = own->region;
    shares->length = changes;
    shares->first_slot = shapes[table].first_slot;
    shares->next = own->shares[table];
    EACH_CHANGE (at, start, counts, checkpoint->counts, length) {
        shares->shares[filled] = (counts[at] - checkpoint->counts[at]) << 1 | own->phases[table];
        indices_of(shares)[filled] = at;
        /* A fork from a signal handler can have zeroed the table since it was first compared. */
        if (++filled == changes)
            break;
    }
    own->shares[table] = vmt_block_commit();
    return true;
}

static bool close_table(struct region_shares *own, enum vmt_table_number table)
{
    const struct vmt_writer *writer = own->writer;
    struct vmt_checkpoint *checkpoint;
    const __u64 *counts;
    bool whole;

    if (!writer->checkpoints[table] || !(checkpoint = vmt_at(writer->checkpoints[table]))->open)
        return true;
    counts = vmt_table_counts(checkpoint->table);
    add_to_shares(own->shares[table], counts, checkpoint);
    own->phases[table] ^= VMT_PHASE;
    whole = add_new_shares(own, table, counts, checkpoint);
    VMT_PUBLISH(checkpoint->open, 0);
    return whole;
}

static bool open_table(const struct region_shares *own, enum vmt_table_number table)
{
    struct vmt_writer *writer = own->writer;
    uint32_t length = shapes[table].length;
    struct vmt_checkpoint *checkpoint;
    const __u64 *counts;

    if (table == VMT_PAIRS && writer->pairs == vmt_no_writer.pairs)
        return true;
    if (!writer->checkpoints[table])
        writer->checkpoints[table] = vmt_block_append(VMT_PART_REGIONS, VMT_RECORD_CHECKPOINT,
                                                      sizeof(*checkpoint) + length * sizeof(__u64));
    if (!writer->checkpoints[table])
        return false;
    checkpoint = vmt_at(writer->checkpoints[table]);
    checkpoint->table = writer->tables[table];
    counts = vmt_table_counts(checkpoint->table);
    /* A child that was forked in the region has been in it since its table was zero. */
    if (!writer->forked_in_region) {
        EACH_CHANGE (at, 0, counts, checkpoint->counts, length)
            checkpoint->counts[at] = counts[at];
    }
    VMT_PUBLISH(checkpoint->open, own->region | own->phases[table]);
    return true;
}

static uint32_t find_shares(struct vmt_writer *writer, const char *region)
{
    const struct region_shares key = {{VMT_RECORD_REGION_SHARES, sizeof(key)},
                                      vmt_block_intern_text(VMT_PART_REGIONS, region),
                                      writer->tables[VMT_TALLY]};
    uint32_t own = key.region ? vmt_block_intern(VMT_PART_REGIONS, &key.record,
                                                 offsetof(struct region_shares, writer))
                              : 0;

    if (own)
        ((struct region_shares *)vmt_at(own))->writer = writer;
    return own;
}

void vmt_shares_switch(struct vmt_writer *writer, const char *region)
{
    bool whole = true;

    __atomic_add_fetch(&vmt_block->switches, 1, __ATOMIC_SEQ_CST);
    for (enum vmt_table_number table = 0; writer->region_shares && table < VMT_TABLES; table++)
        whole &= close_table(vmt_at(writer->region_shares), table);
    writer->region_shares = region ? find_shares(writer, region) : 0;
    for (enum vmt_table_number table = 0; writer->region_shares && table < VMT_TABLES; table++)
        whole &= open_table(vmt_at(writer->region_shares), table);
    __atomic_add_fetch(&vmt_block->switches, 1, __ATOMIC_SEQ_CST);
    if (!whole || (region && !writer->region_shares))
        vmt_block_note_loss(VMT_WANTS_OF(VMT_WANT(REGIONS)));
}

const char *vmt_shares_region(const struct vmt_writer *writer)
{
    const struct region_shares *own = writer->region_shares ? vmt_at(writer->region_shares) : NULL;

    return own ? ((const struct vmt_text *)vmt_at(own->region))->bytes : NULL;
}

static void keep_shares(struct vmt_shares *shares)
{
    size_t size = shares->length * sizeof(*shares->shares);

    if (!shares->kept)
        shares->kept =
            vmt_block_append(VMT_PART_REGIONS, VMT_RECORD_KEPT, sizeof(struct vmt_table) + size);
    if (shares->kept)
        memcpy(vmt_table_counts(shares->kept), shares->shares, size);
    else
        vmt_block_note_loss(VMT_WANTS_OF(VMT_WANT(REGIONS)));
}

static void discard_shares(struct vmt_shares *shares)
{
    const __u64 *kept = shares->kept ? vmt_table_counts(shares->kept) : NULL;

    for (uint32_t i = 0; i < shares->length; i++)
        shares->shares[i] = (kept ? kept[i] >> 1 << 1 : 0) | (shares->shares[i] & VMT_PHASE);
}

struct keep_request {
    const struct vmt_writer *writer;
    bool keep;
};

static void keep_or_discard(void *record, void *context)
{
    const struct region_shares *own = record;
    const struct keep_request *request = context;

    if (own->writer != request->writer && own->writer->taken)
        return;
    for (enum vmt_table_number table = 0; table < VMT_TABLES; table++) {
        for (uint32_t list = own->shares[table]; list;) {
            struct vmt_shares *shares = vmt_at(list);

            (request->keep ? keep_shares : discard_shares)(shares);
            list = shares->next;
        }
    }
}

void vmt_shares_keep(struct vmt_writer *writer, bool keep)
{
    struct keep_request request = {writer, keep};

    if (writer->region_shares)
        vmt_shares_switch(writer, vmt_shares_region(writer));
    vmt_block_visit(VMT_PART_REGIONS, VMT_RECORD_REGION_SHARES, keep_or_discard, &request);
}
