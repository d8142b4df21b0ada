#include "runtime/writer.h"

#include <string.h>

static struct vmt_totals unread;

struct vmt_writer vmt_no_writer = {.counts = &unread.counts, .pairs = &unread.pairs};
struct vmt_writer *vmt_writers;
uint64_t vmt_live_bytes;

static struct vmt_writer *add_writer(void)
{
    uint32_t tally = vmt_block_append(VMT_PART_MAIN, VMT_RECORD_TALLY,
                                      sizeof(struct vmt_table) + sizeof(struct vmt_counts));
    struct vmt_writer *writer =
        tally ? vmt_block_reserve(VMT_PART_MAIN, VMT_RECORD_WRITER, sizeof(*writer)) : NULL;

    if (!writer)
        return NULL;
    writer->tables[VMT_TALLY] = tally;
    writer->counts = (struct vmt_counts *)vmt_table_counts(tally);
    writer->pairs = &unread.pairs;
    writer->next = vmt_writers;
    vmt_block_commit();
    VMT_PUBLISH(vmt_writers, writer);
    return writer;
}

struct vmt_writer *vmt_writer_take(void)
{
    struct vmt_writer *writer = vmt_writers;

    while (writer && writer->taken)
        writer = writer->next;
    if (writer || (writer = add_writer()))
        writer->taken = true;
    return writer;
}

bool vmt_writer_use_pairs(struct vmt_writer *writer, bool use)
{
    uint32_t *table = &writer->tables[VMT_PAIRS];

    if (use && !*table)
        *table = vmt_block_append(VMT_PART_PAIRS, VMT_RECORD_PAIRS,
                                  sizeof(struct vmt_table) + sizeof(struct vmt_pair_counts));
    writer->pairs = use && *table ? (void *)vmt_table_counts(*table) : &unread.pairs;
    return !use || *table;
}

/* Zeros are skipped so that the untouched pages of `to` stay untouched. */
void vmt_add_counts(void *to, const void *from, size_t size, int sign)
{
    for (size_t i = 0; i < size / sizeof(__u64); i++) {
        __u64 count = __atomic_load_n((const __u64 *)from + i, __ATOMIC_RELAXED);

        if (count)
            ((__u64 *)to)[i] += (__u64)sign * count;
    }
}

void vmt_writers_add_up(struct vmt_totals *totals, int sign, bool with_pairs)
{
    totals->counts.memory.live_bytes += (uint64_t)sign * vmt_live_bytes;
    for (const struct vmt_writer *writer = vmt_writers; writer; writer = writer->next) {
        uint32_t pairs = with_pairs ? writer->tables[VMT_PAIRS] : 0;

        vmt_add_counts(&totals->counts, writer->counts, sizeof(totals->counts), sign);
        if (pairs)
            vmt_add_counts(&totals->pairs, vmt_table_counts(pairs), sizeof(totals->pairs), sign);
    }
}

/* Writing to a page would make the child copy it, so rows that are 0 already are left alone. */
static void zero_pairs(struct vmt_pair_counts *pairs)
{
    static const __u64 zeros[VMT_OPCODES];

    for (unsigned row = 0; row < VMT_OPCODES; row++) {
        if (memcmp(pairs->counts[row], zeros, sizeof(zeros)) != 0)
            memset(pairs->counts[row], 0, sizeof(zeros));
    }
}

void vmt_writers_zero(void)
{
    vmt_live_bytes = 0;
    for (struct vmt_writer *writer = vmt_writers; writer; writer = writer->next) {
        memset(writer->counts, 0, sizeof(*writer->counts));
        if (writer->tables[VMT_PAIRS])
            zero_pairs((struct vmt_pair_counts *)vmt_table_counts(writer->tables[VMT_PAIRS]));
    }
}
