/* Records never move, so a baseline is subtracted offset by offset, and before any
 * counter is derived: a hit count is executions less misses, and the two may have
 * been switched on at different times. */
#include "layout/decode.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "layout/records.h"

struct decoder {
    struct decoding *decoding;
    const struct vmt_schema *schema;
    const struct snapshot *baseline;
    struct records records;
    struct vmt_counts counts; /* the tallies being added up */
    struct vmt_pair_counts *pairs;
    struct result *totals; /* a row for each region */
    struct result *sites;
    struct result *moved; /* what sys._stats_clear() has taken out of sites */
};

/* A tally. Its group is its region if regions are counted, and otherwise 0. */
struct member {
    const struct vmt_tally *tally;
    uint32_t offset;
    uint32_t group;
};

/* Where a visit puts the counters that were asked for. */
struct sink {
    const struct decode_options *options;
    struct result *result;
    struct key key;
};

static int add_counter(const struct vmt_counter *counter, void *context)
{
    const struct sink *sink = context;

    if (!counter->value || (sink->options->per_event && counter->probe >= 0) ||
        !vmt_selection_has(sink->options->selection, counter->name))
        return 0;
    return result_add_row(sink->result, &sink->key, counter->name, counter->value);
}

/* The record as the baseline has it, or NULL if it is newer. */
static const void *earlier(const struct decoder *decoder, uint32_t offset, size_t size)
{
    const struct snapshot *baseline = decoder->baseline;

    return offset + size <= baseline->size ? (const char *)baseline->block + offset : NULL;
}

/* Sums wrap: a count that has moved between tallies falls in one and rises in the other. */
static void add_growth(void *sums, const void *now, const void *before, size_t size)
{
    __u64 *sum = sums;
    const __u64 *plus = now, *minus = before;

    for (size_t i = 0; i < size / sizeof(*sum); i++)
        sum[i] += plus[i] - (minus ? minus[i] : 0);
}

static void drop_falls(void *sums, size_t size)
{
    __s64 *sum = sums;

    for (size_t i = 0; i < size / sizeof(*sum); i++)
        sum[i] = sum[i] < 0 ? 0 : sum[i];
}

static bool is_wanted(const struct decoder *decoder, const struct vmt_tally *tally)
{
    return tally && (tally->region || !decoder->decoding->options->regions);
}

/* Rows are kept by region even when that is not asked for, so that every key has a bit. */
static struct key region_key(const struct decoder *decoder, const struct vmt_tally *tally)
{
    struct key key = {.by = BY_REGION};

    if (decoder->decoding->options->regions)
        key.region = records_text(&decoder->records, tally->region);
    return key;
}

static int add_pairs(struct decoder *decoder, uint32_t offset)
{
    const struct vmt_pairs *before = earlier(decoder, offset, sizeof(*before)), *now;

    if (!(vmt_selection_wants(decoder->decoding->options->selection) & VMT_WANT(OPCODES)))
        return 0;
    now = records_take(&decoder->records, offset, VMT_RECORD_PAIRS);
    if (!now)
        return 0;
    if (!decoder->pairs && !(decoder->pairs = calloc(1, sizeof(*decoder->pairs))))
        return -ENOMEM;
    add_growth(decoder->pairs, &now->counts, before ? &before->counts : NULL, sizeof(now->counts));
    return 0;
}

static int name_sums(struct decoder *decoder, struct key key)
{
    struct sink sink = {decoder->decoding->options, decoder->totals, key};
    int err;

    drop_falls(&decoder->counts, sizeof(decoder->counts));
    if (decoder->pairs)
        drop_falls(decoder->pairs, sizeof(*decoder->pairs));
    err = vmt_counters_visit(decoder->schema, &decoder->counts, decoder->pairs, add_counter, &sink);
    memset(&decoder->counts, 0, sizeof(decoder->counts));
    free(decoder->pairs);
    decoder->pairs = NULL;
    return err;
}

static int add_tally(struct decoder *decoder, uint32_t offset, const struct vmt_tally *tally)
{
    const struct vmt_tally *before = earlier(decoder, offset, sizeof(*before));

    if (before && decoder->decoding->options->regions &&
        decoder->baseline->block->moves != decoder->records.snapshot->block->moves)
        decoder->decoding->findings.cleared_earlier = true;
    add_growth(&decoder->counts, &tally->counts, before ? &before->counts : NULL,
               sizeof(tally->counts));
    return add_pairs(decoder, tally->pairs);
}

static int compare_groups(const void *a, const void *b)
{
    const struct member *one = a, *other = b;

    return COMPARE(one->group, other->group);
}

/* Counts move between the tallies of a group, so a group is summed before it is named. */
static int add_tallies(struct decoder *decoder, struct member *members, size_t count)
{
    int err = 0;

    decoder->decoding->findings.has_tallies |= count > 0;
    qsort(members, count, sizeof(*members), compare_groups);
    for (size_t i = 0; !err && i < count; i++) {
        err = add_tally(decoder, members[i].offset, members[i].tally);
        if (!err && (i + 1 == count || members[i + 1].group != members[i].group))
            err = name_sums(decoder, region_key(decoder, members[i].tally));
    }
    return err;
}

static int add_site(struct decoder *decoder, uint32_t offset, const struct vmt_site *site)
{
    const struct records *records = &decoder->records;
    const struct decode_options *options = decoder->decoding->options;
    const struct vmt_site *before = earlier(decoder, offset, sizeof(*before));
    const struct vmt_tally *tally = records_get(records, site->tally, VMT_RECORD_TALLY);
    const struct vmt_function *function = records_get(records, site->function, VMT_RECORD_FUNCTION);
    __u64 start = before ? before->count : 0;
    struct sink sink = {options, site->count < start ? decoder->moved : decoder->sites, {0}};

    if (site->count == start || !is_wanted(decoder, tally))
        return 0;
    sink.key = region_key(decoder, tally);
    sink.key.by |= options->by & (function ? BY_PLACE | BY_DETAIL : BY_DETAIL);
    sink.key.line = site->line;
    sink.key.detail = records_text(records, site->detail);
    if (function) {
        sink.key.file = records_text(records, function->file);
        sink.key.function = records_text(records, function->name);
        sink.key.first_line = function->first_line;
    }
    return vmt_slot_visit(decoder->schema, site->slot,
                          site->count < start ? start - site->count : site->count - start,
                          add_counter, &sink);
}

static int add_records(struct decoder *decoder)
{
    const struct records *records = &decoder->records;
    const struct decode_options *options = decoder->decoding->options;
    struct member *members = calloc((size_t)records->tables + 1, sizeof(*members));
    size_t count = 0;
    int err = members ? 0 : -ENOMEM;

    for (uint32_t at = RECORDS_FIRST; !err && at < records->end; at = records_next(records, at)) {
        const struct vmt_tally *tally = records_get(records, at, VMT_RECORD_TALLY);
        const struct vmt_site *site = records_get(records, at, VMT_RECORD_SITE);

        if (is_wanted(decoder, tally))
            members[count++] = (struct member){tally, at, options->regions ? tally->region : 0};
        else if (site && options->by & (BY_PLACE | BY_DETAIL))
            err = add_site(decoder, at, site);
    }
    if (!err)
        err = add_tallies(decoder, members, count);
    free(members);
    return err;
}

/* Adds to a total of the result, and to the row of the process with the key's own fields. */
static int deliver(struct decoding *decoding, struct key key, const char *counter, uint64_t value)
{
    int err = value ? result_add(decoding->result, counter, value) : 0;

    key.by = (key.by | decoding->process.by) & decoding->options->by;
    key.pid = decoding->process.pid;
    key.cgroup = decoding->process.cgroup;
    key.script = decoding->process.script;
    if (err || !value || !key.by)
        return err;
    if (result_row_count(decoding->result) >= DECODE_ROWS_LIMIT &&
        !result_find_row(decoding->result, &key)) {
        decoding->findings.lost_rows = true;
        return 0;
    }
    return result_add_row(decoding->result, &key, counter, value);
}

/* If `placed` is not NULL, it gets the sums of the rows by region. */
static int deliver_rows(struct decoding *decoding, const struct result *rows, struct result *placed)
{
    int err = 0;

    for (size_t i = 0; !err && i < result_row_count(rows); i++) {
        const struct row *row = result_row(rows, i);
        const struct key region = {.by = BY_REGION, .region = row->key.region};

        for (uint32_t j = 0; !err && j < row->cell_count; j++) {
            const char *counter = result_counter(rows, row->cells[j].counter).name;

            err = deliver(decoding, row->key, counter, row->cells[j].value);
            if (!err && placed)
                err = result_add_row(placed, &region, counter, row->cells[j].value);
        }
    }
    return err;
}

/* The sites first, and then what is left of each total. A snapshot of a running process
 * can have sites that exceed their total, which is thereby raised. */
static int deliver_all(struct decoder *decoder)
{
    struct result *placed = result_new();
    int err = placed ? 0 : -ENOMEM;

    result_subtract(decoder->sites, decoder->moved);
    if (!err)
        err = deliver_rows(decoder->decoding, decoder->sites, placed);
    if (!err) {
        result_subtract(decoder->totals, placed);
        err = deliver_rows(decoder->decoding, decoder->totals, NULL);
    }
    result_free(placed);
    return err;
}

static void examine(const struct decoder *decoder, struct findings *findings)
{
    static const struct vmt_block unborn;
    const struct vmt_block *before = decoder->baseline->block ? decoder->baseline->block : &unborn;
    const struct snapshot *latest = decoder->records.snapshot;
    const struct vmt_block *now = latest->block;

    findings->lost_totals |= decoder->records.tables < now->tables;
    /* One from before the baseline may have left a thread with nowhere to count. */
    findings->out_of_memory |= now->failures > 0;
    if (decoder->decoding->options->by & (BY_PLACE | BY_DETAIL))
        findings->lost_rows |=
            now->flags & VMT_BLOCK_ROWS_FULL || decoder->records.end < latest->size;
    findings->events |= now->events;
    for (unsigned event = 0; event < 32; event++) {
        if (now->switched_on[event] != before->switched_on[event])
            findings->events |= 1U << event;
    }
}

int decode_block(struct decoding *decoding, const struct vmt_schema *schema,
                 const struct snapshot *baseline, const struct snapshot *latest)
{
    struct decoder decoder = {
        .decoding = decoding,
        .schema = schema,
        .baseline = baseline,
        .totals = result_new(),
        .sites = result_new(),
        .moved = result_new(),
    };
    int err = records_open(&decoder.records, latest);

    if (!decoder.totals || !decoder.sites || !decoder.moved)
        err = -ENOMEM;
    if (!err) {
        examine(&decoder, &decoding->findings);
        err = add_records(&decoder);
    }
    if (!err)
        err = deliver_all(&decoder);
    records_close(&decoder.records);
    free(decoder.pairs);
    result_free(decoder.totals);
    result_free(decoder.sites);
    result_free(decoder.moved);
    return err;
}

static int deliver_hits(const struct vmt_counter *counter, void *context)
{
    return deliver(context, (struct key){0}, counter->name, counter->value);
}

int decode_hits(struct decoding *decoding, enum vmt_probe probe, uint64_t hits)
{
    return vmt_slot_visit(&vmt_builtin_schema, probe, hits, deliver_hits, decoding);
}

char *decode_script(const struct snapshot *snapshot)
{
    struct records records;
    const char *script;

    if (records_open(&records, snapshot))
        return NULL;
    script = records_text(&records, snapshot->block->script);
    records_close(&records);
    return script ? strdup(script) : NULL;
}
