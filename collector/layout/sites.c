/* Sites never move, so each is compared with the one at the same reference. */
#include "layout/sites.h"

#include <sys/param.h>

#include "layout/calls.h"

struct reader {
    struct decoding *decoding;
    const struct snapshot *before; /* NULL if no site is that old */
    struct snapshot *now;
    struct calls *calls;
    const struct result *totals;
    struct result *rows;
    struct result *moved;  /* what sys._stats_clear() has taken out of sites, by their keys */
    struct result *freed;  /* the same by region */
    struct result *placed; /* `rows` by region */
};

/* One site's change, on its way to the counters that its slot adds to. */
struct change {
    const struct reader *reader;
    struct key region;
    struct sink rows, by_region;
    uint64_t amount;
};

static int limit_change(const struct vmt_counter *counter, void *context)
{
    struct change *change = context;
    const struct reader *reader = change->reader;
    uint64_t room, placed;

    if (!decode_takes(reader->decoding, counter))
        return 0;
    room = result_value(reader->totals, &change->region, counter->name) +
           result_value(reader->freed, &change->region, counter->name);
    placed = result_value(reader->placed, &change->region, counter->name);
    change->amount = MIN(change->amount, room - MIN(room, placed));
    return 0;
}

static int add_change(const struct vmt_counter *counter, void *context)
{
    struct change *change = context;
    int err = sink_add(counter, &change->rows);

    return err ? err : sink_add(counter, &change->by_region);
}

/* Takes out of the site's count what must wait for its total. */
static int read_site(const struct reader *reader, struct vmt_site *site, uint64_t start, bool falls)
{
    const struct decoding *decoding = reader->decoding;
    const unsigned by = decoding->options->by;
    struct change change = {.reader = reader};
    const char *region;
    int err;

    if (site->count == start || (site->count < start) != falls)
        return 0;
    region = records_text(reader->now, site->region);
    if (decoding->options->regions && !region)
        return 0;
    change.region = region_key(decoding->options, region);
    change.by_region =
        (struct sink){decoding, falls ? reader->freed : reader->placed, change.region};
    change.amount = falls ? start - site->count : site->count - start;
    if (!falls) {
        vmt_slot_visit(decoding->layout, site->slot, change.amount, limit_change, &change);
        site->count = start + change.amount;
    }
    change.rows = (struct sink){decoding, falls ? reader->moved : reader->rows, change.region};
    change.rows.key.by |= by & BY_DETAIL;
    change.rows.key.detail = records_text(reader->now, site->detail);
    err = calls_describe(reader->calls, site, by, &change.rows.key);
    return err ? err
               : vmt_slot_visit(decoding->layout, site->slot, change.amount, add_change, &change);
}

static const void *earlier_at(const struct reader *reader, uint32_t reference, size_t size)
{
    return reader->before ? snapshot_at(reader->before, reference, size) : NULL;
}

static int read_line_sites(const struct reader *reader, uint32_t reference)
{
    struct vmt_line_sites *sites =
        records_get(reader->now, reference, VMT_RECORD_LINE_SITES, sizeof(*sites));
    const struct vmt_lines *lines =
        sites ? records_get(reader->now, sites->lines, VMT_RECORD_LINES, sizeof(*lines)) : NULL;
    const struct vmt_line_sites *earlier;
    int err = 0;

    if (!lines || lines->length > (lines->record.size - sizeof(*lines)) / sizeof(*lines->lines) ||
        lines->length > (sites->record.size - sizeof(*sites)) / sizeof(*sites->counts))
        return 0;
    earlier = earlier_at(reader, reference, sites->record.size);
    /* Damaged records can overlap, so the length is read only once. */
    for (uint32_t i = 0, length = lines->length; !err && i < length; i++) {
        struct vmt_site site = {.slot = sites->slot,
                                .function = sites->function,
                                .line = lines->lines[i],
                                .count = sites->counts[i]};

        err = read_site(reader, &site, earlier ? earlier->counts[i] : 0, false);
        sites->counts[i] = site.count;
    }
    return err;
}

static int read_record(const struct reader *reader, uint32_t reference, bool falls)
{
    struct vmt_site *site = records_get(reader->now, reference, VMT_RECORD_SITE, sizeof(*site));
    const struct vmt_site *earlier = site ? earlier_at(reader, reference, sizeof(*site)) : NULL;

    if (site)
        return read_site(reader, site, earlier ? earlier->count : 0, falls);
    return falls ? 0 : read_line_sites(reader, reference);
}

int sites_between(struct decoding *decoding, const struct snapshot *before, struct snapshot *now,
                  const struct result *totals, struct result *rows)
{
    struct records records;
    struct calls calls = {.records = &records};
    const struct reader reader = {
        .decoding = decoding,
        .before = before && snapshots_share(before, now, VMT_PART_ROWS) ? before : NULL,
        .now = now,
        .calls = &calls,
        .totals = totals,
        .rows = rows,
        .moved = result_new(),
        .freed = result_new(),
        .placed = result_new(),
    };
    bool moved = reader.before && reader.before->header.moves != now->header.moves;
    int err = 0;

    records_open(&records, now);
    for (size_t i = 0; !err && moved && i < records.count; i++)
        err = read_record(&reader, records.references[i], true);
    for (size_t i = 0; !err && i < records.count; i++)
        err = read_record(&reader, records.references[i], false);
    if (!err)
        result_subtract(rows, reader.moved);
    decoding->faults.lost_rows |=
        now->header.flags & VMT_BLOCK_ROWS_FULL || records.damaged_parts & VMT_PART(ROWS);
    decoding->faults.cut_stacks |= calls.cut;
    calls_clear(&calls);
    records_close(&records);
    result_free(reader.moved);
    result_free(reader.freed);
    result_free(reader.placed);
    return err;
}
