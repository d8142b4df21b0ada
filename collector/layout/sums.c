#include "layout/sums.h"

#include <stdlib.h>
#include <string.h>

#include "base/array.h"

struct adding {
    struct sums *sums;
    const struct snapshot *snapshot;
    uint64_t sign; /* sums wrap: a count that has moved falls in one place and rises in another */
    bool with_pairs;
    size_t room; /* counts that the snapshot can hold; a damaged one may refer to some many times */
};

static void add(struct adding *adding, uint32_t region, size_t slot, uint64_t value)
{
    struct sums *sums = adding->sums;

    if (!value)
        return;
    sums->had_counts |= adding->sign != 1;
    ARRAY_APPEND(sums->items, sums->count,
                 (struct sum){region, (uint32_t)slot, adding->sign * value});
}

static void add_table(struct adding *adding, uint32_t region, size_t first_slot,
                      const __u64 *counts, size_t length)
{
    if (!counts || __builtin_sub_overflow(adding->room, length, &adding->room)) {
        adding->sums->damaged = true;
        adding->room = counts ? 0 : adding->room;
        return;
    }
    for (size_t i = 0; i < length; i++)
        add(adding, region, first_slot + i, counts[i]);
}

struct table {
    size_t first_slot;
    size_t length;
    const __u64 *counts; /* NULL if there is no such table, or it is left out */
};

static struct table table_at(const struct adding *adding, uint32_t reference)
{
    const struct vmt_layout *layout = adding->sums->layout;
    const struct vmt_record *record = snapshot_at(adding->snapshot, reference, sizeof(*record));
    bool is_pairs = record && record->kind == VMT_RECORD_PAIRS;
    struct table table = {0, layout->header->slots, NULL};
    const struct vmt_table *found;

    if (is_pairs)
        table = (struct table){table.length,
                               (size_t)layout->opcodes.length * layout->opcodes.length, NULL};
    found = records_get(adding->snapshot, reference, is_pairs ? VMT_RECORD_PAIRS : VMT_RECORD_TALLY,
                        sizeof(*found) + table.length * sizeof(__u64));
    if (found && (adding->with_pairs || !is_pairs))
        table.counts = found->counts;
    return table;
}

/* The growth of a table since a region was entered that has not been left. */
struct growth {
    uint32_t region; /* 0 if there is none, or it cannot be trusted */
    uint32_t phase;
    struct table now;
    const __u64 *before;
};

/* Whether the checkpoint's writer stayed in its region while the snapshot was read. */
static bool is_steady(const struct snapshot *snapshot, uint32_t reference,
                      const struct vmt_record *checkpoint)
{
    const void *again =
        snapshot->again ? snapshot_at(snapshot->again, reference, checkpoint->size) : NULL;

    return !snapshot->switched || (again && memcmp(again, checkpoint, checkpoint->size) == 0);
}

/* Unless `region` is 0, growth in any other is left out. */
static struct growth growth_since(const struct adding *adding, uint32_t reference, uint32_t region)
{
    const struct snapshot *snapshot = adding->snapshot;
    const struct vmt_checkpoint *checkpoint =
        records_get(snapshot, reference, VMT_RECORD_CHECKPOINT, sizeof(*checkpoint));
    struct table table;

    if (!checkpoint || !checkpoint->open || (region && region != (checkpoint->open & ~VMT_PHASE)) ||
        !is_steady(snapshot, reference, &checkpoint->record))
        return (struct growth){0};
    table = table_at(adding, checkpoint->table);
    if (!table.counts ||
        checkpoint->record.size < sizeof(*checkpoint) + table.length * sizeof(__u64))
        return (struct growth){0};
    return (struct growth){checkpoint->open & ~VMT_PHASE, checkpoint->open & VMT_PHASE, table,
                           checkpoint->counts};
}

static uint64_t growth_at(const struct growth *growth, size_t index)
{
    if (index >= growth->now.length || growth->now.counts[index] < growth->before[index])
        return 0;
    return growth->now.counts[index] - growth->before[index];
}

static void add_checkpoint(struct adding *adding, uint32_t reference)
{
    const struct growth growth = growth_since(adding, reference, 0);

    adding->sums->has_region = true;
    for (size_t i = 0; growth.region && i < growth.now.length; i++)
        add(adding, growth.region, growth.now.first_slot + i, growth_at(&growth, i));
}

static void add_shares(struct adding *adding, uint32_t reference)
{
    const struct vmt_shares *shares =
        records_get(adding->snapshot, reference, VMT_RECORD_SHARES, sizeof(*shares));
    struct growth growth;
    const __u32 *indices;

    if (!shares ||
        shares->record.size < sizeof(*shares) + shares->length * (sizeof(__u64) + sizeof(__u32))) {
        adding->sums->damaged = true;
        return;
    }
    if (shares->first_slot && !adding->with_pairs)
        return;
    growth = growth_since(adding, shares->checkpoint, shares->region);
    indices = (const __u32 *)&shares->shares[shares->length];
    for (uint32_t i = 0; i < shares->length; i++) {
        bool holds_growth = growth.region && (shares->shares[i] & VMT_PHASE) != growth.phase;

        add(adding, shares->region, (size_t)shares->first_slot + indices[i],
            (shares->shares[i] >> 1) - (holds_growth ? growth_at(&growth, indices[i]) : 0));
    }
}

static void add_record(struct adding *adding, const struct vmt_record *record, uint32_t reference)
{
    if (adding->sums->by_region) {
        if (record->kind == VMT_RECORD_CHECKPOINT)
            add_checkpoint(adding, reference);
        else if (record->kind == VMT_RECORD_SHARES)
            add_shares(adding, reference);
    } else if (record->kind == VMT_RECORD_TALLY ||
               (record->kind == VMT_RECORD_PAIRS && adding->with_pairs)) {
        const struct table table = table_at(adding, reference);

        add_table(adding, 0, table.first_slot, table.counts, table.length);
    }
}

void sums_add(struct sums *sums, const struct records *records, int sign, bool with_pairs)
{
    const struct snapshot *snapshot = records->snapshot;
    struct adding adding = {sums, snapshot, (uint64_t)sign, with_pairs, 0};

    for (unsigned i = 0; i < VMT_SEGMENTS; i++)
        adding.room +=
            snapshot->segments[i] ? snapshot->header.segments[i].size / sizeof(__u64) : 0;
    sums->damaged |= records->damaged_parts & ~VMT_PART(ROWS);
    for (size_t i = 0; i < records->count; i++) {
        uint32_t reference = records->references[i];

        add_record(&adding, snapshot_at(snapshot, reference, sizeof(struct vmt_record)), reference);
    }
}

static int compare_sums(const void *a, const void *b)
{
    const struct sum *one = a, *other = b;

    return one->region != other->region ? COMPARE(one->region, other->region)
                                        : COMPARE(one->slot, other->slot);
}

void sums_finish(struct sums *sums)
{
    size_t kept = 0;

    if (sums->count)
        qsort(sums->items, sums->count, sizeof(*sums->items), compare_sums);
    for (size_t i = 0; i < sums->count;) {
        struct sum sum = sums->items[i++];

        for (; i < sums->count && !compare_sums(&sum, &sums->items[i]); i++)
            sum.value += sums->items[i].value;
        if ((int64_t)sum.value > 0)
            sums->items[kept++] = sum;
    }
    sums->count = kept;
}

void sums_clear(struct sums *sums)
{
    free(sums->items);
    *sums = (struct sums){.layout = sums->layout, .by_region = sums->by_region};
}
