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
    struct result *found;  /* as much of that as has been found in other sites */
    struct result *placed; /* `rows` by region */
};

/* Part of a site's change, which may be at most `allowed` less `used` for each of its counters. */
struct part {
    struct sink used;
    const struct result *allowed;
    uint64_t amount;
};

static int limit_part(const struct vmt_counter *counter, void *context)
{
    struct part *part = context;
    uint64_t room, used;

    if (!decode_takes(part->used.decoding, counter))
        return 0;
    room = result_value(part->allowed, &part->used.key, counter->name);
    used = result_value(part->used.result, &part->used.key, counter->name);
    part->amount = MIN(part->amount, room - MIN(room, used));
    return 0;
}

static int add(struct sink sink, uint32_t slot, uint64_t amount)
{
    return amount ? vmt_slot_visit(sink.decoding->layout, slot, amount, sink_add, &sink) : 0;
}

static int take(struct part *part, uint32_t slot)
{
    vmt_slot_visit(part->used.decoding->layout, slot, part->amount, limit_part, part);
    return add(part->used, slot, part->amount);
}

/* What has only moved to a site is not new. Of the rest, it takes out of the site's count what must
 * wait for its total. */
static int read_site(const struct reader *reader, struct vmt_site *site, uint64_t start, bool falls)
{
    const struct decoding *decoding = reader->decoding;
    const unsigned by = decoding->options->by;
    struct part old, new;
    const char *region;
    struct key key;
    int err;

    if (site->count == start || (site->count < start) != falls)
        return 0;
    region = records_text(reader->now, site->region);
    if (decoding->options->regions && !region)
        return 0;
    key = region_key(decoding->options, region);
    new = (struct part){{decoding, reader->placed, key}, reader->totals, 0};
    key.by |= by & BY_DETAIL;
    key.detail = records_text(reader->now, site->detail);
    if ((err = calls_describe(reader->calls, site, by, &key)))
        return err;
    if (falls)
        return add((struct sink){decoding, reader->moved, key}, site->slot, start - site->count);
    old = (struct part){{decoding, reader->found, key}, reader->moved, site->count - start};
    if (!result_row_count(reader->moved))
        old.amount = 0;
    else if ((err = take(&old, site->slot)))
        return err;
    new.amount = site->count - start - old.amount;
    err = take(&new, site->slot);
    site->count = start + old.amount + new.amount;
    return err ?: add((struct sink){decoding, reader->rows, key}, site->slot, new.amount);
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
        .found = result_new(),
        .placed = result_new(),
    };
    bool moved = reader.before && reader.before->header.moves != now->header.moves;
    int err = 0;

    records_open(&records, now);
    for (size_t i = 0; !err && moved && i < records.count; i++)
        err = read_record(&reader, records.references[i], true);
    for (size_t i = 0; !err && i < records.count; i++)
        err = read_record(&reader, records.references[i], false);
    decoding->faults.lost_rows |=
        now->header.flags & VMT_BLOCK_ROWS_FULL || records.damaged_parts & VMT_PART(ROWS);
    decoding->faults.cut_stacks |= calls.cut;
    calls_clear(&calls);
    records_close(&records);
    result_free(reader.moved);
    result_free(reader.found);
    result_free(reader.placed);
    return err;
}
