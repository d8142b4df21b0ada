/* The start is subtracted slot by slot, before any counter is derived: a hit count is executions
 * less misses, and the two may have been switched on at different times. */
#include "layout/totals.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "layout/sums.h"

static void add_snapshot(struct sums *sums, const struct snapshot *snapshot, int sign,
                         bool with_pairs)
{
    struct records records;

    records_open(&records, snapshot);
    sums_add(sums, &records, sign, with_pairs);
    records_close(&records);
}

static void sum_growth(struct sums *sums, const struct snapshot *start, const struct snapshot *now,
                       bool with_pairs)
{
    add_snapshot(sums, now, 1, with_pairs);

    /* A part that has been freed since the start began again from zero. */
    if (start && (!sums->by_region || snapshots_share(start, now, VMT_PART_REGIONS)))
        add_snapshot(sums, start, -1,
                     with_pairs &&
                         (sums->by_region || snapshots_share(start, now, VMT_PART_PAIRS)));
    sums_finish(sums);
}

/* Spreads one region's sums over a zeroed array of slots, and returns where its pairs begin. */
static const struct sum *spread(const struct sums *sums, const struct sum *at, uint32_t region,
                                __u64 *slots)
{
    const struct sum *end = sums->items + sums->count;

    while (at < end && at->region < region)
        at++;
    for (; at < end && at->region == region && at->slot < sums->layout->header->slots; at++)
        slots[at->slot] = at->value;
    return at;
}

static int name_regions(struct sink *sink, const struct snapshot *latest, const struct sums *sums,
                        const struct sums *later, __u64 *slots)
{
    const struct vmt_layout *layout = sums->layout;
    const size_t count = layout->header->slots, side = layout->opcodes.length;
    const struct sum *at = sums->items, *end = at + sums->count, *later_at = later->items;
    int err = 0;

    while (!err && at < end) {
        const uint32_t region = at->region;
        __u64 executions[VMT_OPCODES_LIMIT] = {0};
        const struct vmt_reading reading = {slots, slots + count, NULL, executions, VMT_NO_ZEROS};

        memset(slots, 0, 2 * count * sizeof(*slots));
        sink->key = region_key(sink->decoding->options, records_text(latest, region));
        at = spread(sums, at, region, slots);
        later_at = later->count ? spread(later, later_at, region, slots + count) : NULL;
        for (; !err && at < end && at->region == region; at++) {
            if (at->slot - count >= side * side)
                continue;
            executions[(at->slot - count) % side] += at->value;
            err = vmt_slot_visit(layout, at->slot, at->value, sink_add, sink);
        }
        if (!err)
            err = vmt_counters_visit(layout, &reading, sink_add, sink);
    }
    return err;
}

int totals_between(struct decoding *decoding, const struct snapshot *start,
                   const struct snapshot *latest, struct result *totals)
{
    const struct vmt_layout *layout = decoding->layout;
    struct sums sums = {.layout = layout, .by_region = decoding->options->regions}, later = sums;
    struct sink sink = {decoding, totals, {0}};
    bool with_pairs = vmt_wants_has(&decoding->wants, layout->header->opcodes_want);
    __u64 *slots = memory_alloc(2 * (size_t)layout->header->slots, sizeof(*slots));
    int err = 0;

    sum_growth(&sums, start, latest, with_pairs);

    /* Without opcodes, nothing that is selected is a difference. */
    if (latest->later && with_pairs)
        sum_growth(&later, start, latest->later, false);
    if (sums.count)
        err = name_regions(&sink, latest, &sums, &later, slots);
    decoding->faults.lost_totals |= sums.damaged;
    decoding->faults.has_region |= sums.has_region;
    decoding->faults.cleared_earlier |=
        start && sums.by_region && sums.had_counts && start->header.moves != latest->header.moves;
    sums_clear(&sums);
    sums_clear(&later);
    free(slots);
    return err;
}
