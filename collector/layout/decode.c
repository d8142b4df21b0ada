#include "layout/decode.h"

#include <math.h>

#include "base/memory.h"
#include "base/text.h"
#include "compare/runs.h"
#include "layout/held.h"
#include "layout/records.h"
#include "layout/sites.h"
#include "layout/totals.h"
#include "model/kind.h"
#include "model/light.h"

void baseline_clear(struct baseline *baseline)
{
    snapshot_free(baseline->start);
    snapshot_free(baseline->last);
    result_free(baseline->delivered);
    *baseline = (struct baseline){0};
}

void baseline_restart(struct baseline *baseline, struct snapshot *start)
{
    baseline_clear(baseline);
    baseline->start = start;
    baseline->last = start->later;
    start->later = NULL;
}

static bool has_room(const struct result *result, const struct key *key, size_t limit)
{
    return result_row_count(result) < limit || result_find_row(result, key);
}

/* Adds to a total of the result, and to the row of the process with the key's own fields. */
static int deliver(struct decoding *decoding, struct key key, const char *counter, uint64_t value)
{
    int err;

    /* Each burst makes every function check its instrumentation, with a miss that is our doing. */
    if (decoding->options->is_light && text_starts_with(counter, "spec.RESUME."))
        return 0;
    if (decoding->burst_scale > 1 && decoding->options->is_light && light_is_in_bursts(counter))
        value = (uint64_t)fmin((double)value * decoding->burst_scale, 1e19);
    err = value ? result_add(decoding->result, counter, value) : 0;
    key.by = (key.by | decoding->process.by) & decoding->options->by;
    key.pid = decoding->process.pid;
    key.cgroup = decoding->process.cgroup;
    key.script = decoding->process.script;
    if (err || !value || !key.by)
        return err;
    decoding->faults.pooled_threads |=
        key.by & BY_THREAD && !key.tid && !decoding->options->pools_threads;
    if (key.by & BY_THREAD && key.tid && decoding->name_thread)
        decoding->name_thread(decoding->context, &key);
    /* Only the sums of a suite's later runs are compared. */
    if (key.by & BY_REGION && key.region && text_starts_with(key.region, RUNS_LATER))
        key.by &= ~(unsigned)BY_FINE;
    if (!has_room(decoding->result, &key, DECODE_ROWS_LIMIT)) {
        /* A test whose row was missing would go unjudged. */
        decoding->faults.lost_rows = true;
        key.by &= BY_REGION;
        if (!key.by || !has_room(decoding->result, &key, 2 * (size_t)DECODE_ROWS_LIMIT))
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
        const struct key region = key_of_region(row->key.region);

        for (uint32_t j = 0; !err && j < row->cell_count; j++) {
            const char *counter = result_counter(rows, row->cells[j].counter).name;

            err = deliver(decoding, row->key, counter, row->cells[j].value);
            if (!err && placed)
                err = result_add_row(placed, &region, counter, row->cells[j].value);
        }
    }
    return err;
}

/* The sites first, and then what is left of each total. */
static int deliver_all(struct decoding *decoding, const struct snapshot *before,
                       struct snapshot *now, struct result *totals)
{
    struct result *sites = result_new(), *placed = result_new(), *held = result_new();
    int err = 0;

    if (decoding->options->by & BY_SITES)
        err = sites_between(decoding, before, now, totals, sites);
    if (!err)
        err = deliver_rows(decoding, sites, placed);
    if (!err) {
        result_subtract(totals, placed);
        err = deliver_rows(decoding, totals, NULL);
    }
    if (!err && vmt_selection_has(decoding->options->selection, KIND_LIVE_BYTES))
        err = held_between(decoding, before, now, held) ?: deliver_rows(decoding, held, NULL);
    result_free(held);
    result_free(sites);
    result_free(placed);
    return err;
}

static bool exceeds(const struct result *delivered, const struct result *totals)
{
    for (size_t i = 0; i < result_row_count(delivered); i++) {
        const struct row *row = result_row(delivered, i);

        for (uint32_t j = 0; j < row->cell_count; j++) {
            const char *counter = result_counter(delivered, row->cells[j].counter).name;

            if (row->cells[j].value > result_value(totals, &row->key, counter))
                return true;
        }
    }
    return false;
}

/* Leaves in `totals` only what has not been delivered yet. */
static int keep_what_is_new(struct decoding *decoding, struct baseline *baseline,
                            struct result *totals, bool retired)
{
    if (baseline->delivered) {
        decoding->faults.overstated |= retired && exceeds(baseline->delivered, totals);
        result_subtract(totals, baseline->delivered);
    }
    if (retired)
        return 0;
    if (!baseline->delivered)
        baseline->delivered = result_new();
    return result_add_counts(baseline->delivered, totals);
}

static void examine(struct decoding *decoding, const struct snapshot *earlier,
                    const struct vmt_block *now)
{
    static const struct vmt_block unborn;
    const struct vmt_block *before = earlier ? &earlier->header : &unborn;
    struct decode_faults *faults = &decoding->faults;
    struct vmt_wants events = now->events;

    /* A shortage from before the baseline may have left a thread with nowhere to count. */
    if (vmt_wants_any(vmt_wants_common(now->short_of, decoding->wants))) {
        faults->disturbed |= now->flags & VMT_BLOCK_DISTURBED;
        faults->unseen_tasks |=
            now->flags & VMT_BLOCK_UNSEEN_TASKS && VMT_WANTED(&decoding->wants, REGION_COUNTS);
        faults->out_of_memory |= !faults->disturbed && !faults->unseen_tasks;
    }
    if (now->burst_ns > before->burst_ns)
        decoding->burst_scale =
            (double)(now->light_ns - before->light_ns) / (double)(now->burst_ns - before->burst_ns);
    if (decoding->options->is_light && now->thinnings != before->thinnings) {
        for (uint32_t i = 0; i < light_thinned()->count; i++)
            strings_insert(&decoding->result->estimated, light_thinned()->entries[i].bytes);
    }
    for (unsigned want = 0; want < decoding->layout->wants.length; want++) {
        if (now->switched_on[want] != before->switched_on[want])
            vmt_wants_add(&events, want);
    }
    events = vmt_wants_translate(decoding->layout, events, &vmt_builtin_layout);
    faults->events |= vmt_wants_mask(&events) & VMT_WANTS_EVENTS;
}

int decode_block(struct decoding *decoding, struct baseline *baseline, struct snapshot *latest,
                 bool retired)
{
    const struct snapshot *before = baseline->last ? baseline->last : baseline->start;
    struct snapshot *now = latest->later ? latest->later : latest;
    struct result *totals = result_new();
    int err = totals_between(decoding, baseline->start, latest, totals);

    examine(decoding, before, &now->header);
    if (!err)
        err = keep_what_is_new(decoding, baseline, totals, retired);
    if (!err)
        err = deliver_all(decoding, before, now, totals);
    result_free(totals);
    snapshot_free(baseline->last);
    baseline->last = now;
    if (now != latest) {
        latest->later = NULL;
        snapshot_free(latest);
    }
    return err;
}

static int deliver_hits(const struct vmt_counter *counter, void *context)
{
    return deliver(context, (struct key){0}, counter->name, counter->value);
}

int decode_hits(struct decoding *decoding, enum vmt_probe probe, uint64_t hits)
{
    return vmt_slot_visit(&vmt_builtin_layout, VMT_SLOT(probes) + probe, hits, deliver_hits,
                          decoding);
}

char *decode_script(const struct snapshot *snapshot)
{
    const char *script = records_text(snapshot, snapshot->header.script);

    return script ? memory_strdup(script) : NULL;
}
