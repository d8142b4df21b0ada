/* The counts that interpreters keep in their blocks. They reach the ledger through BPF's maps
 * (probing.h) or, without BPF, through a spool (spool/handover.h). */
#include <errno.h>

#include "base/clock.h"
#include "model/kind.h"
#include "model/light.h"
#include "sources/counts/probing.h"
#include "sources/counts/spool/handover.h"
#include "sources/counts/unavailable.h"
#include "sources/source.h"

struct counts {
    struct source_head head;
    struct request ours; /* what we would ask of an interpreter of this release */
    struct ledger ledger;
    /* It has one of these two. */
    struct probing *probing;
    struct handover *handover;
    bool stopped;
};

static void plan(void *self, struct targets_plan *targets, struct stream_plan *stream)
{
    struct counts *counts = self;
    struct run *run = counts->head.run;
    const struct session_options *options = run->options;
    struct ledger *ledger = &counts->ledger;

    (void)stream;
    ledger->decoding = (struct decode_options){
        .selection = options->selection,
        .by = options->by,
        .regions = options->regions,
        .per_event = options->per_event,
        .is_light = options->is_light,
        .pools_threads = options->pools_threads,
    };
    ledger->interpreters.options = &ledger->decoding;
    ledger->processes = &run->processes;
    ledger->result = &run->result;
    counts->ours = plan_request(&ledger->decoding, &vmt_builtin_layout);
    ledger->needs_blocks = counts->ours.needs_blocks || !options->per_event;
    targets->is_probeless = !run->has_bpf;
    targets->hands_over = !run->has_bpf;
    targets->marks = run->has_bpf;
    targets->mark_wants = probing_mark_wants(&counts->ours);
    targets->costly = options->per_event;
}

static int open_supply(void *self)
{
    struct counts *counts = self;
    const struct run *run = counts->head.run;
    const struct target_options *target = run->options->target;
    int err;

    if (run->has_bpf)
        return probing_open(&(struct probing_plan){target, run->targets, &counts->ledger,
                                                   &counts->ours, run->options->buffer_mb},
                            &counts->probing);
    err = handover_open(target, targets_command(run->targets), &counts->ours, &counts->ledger,
                        &counts->handover);
    if (err)
        return err;
    targets_add_data(run->targets, handover_fd(counts->handover));
    message_note("BPF is not in use, so each process hands over its own counts");
    return 0;
}

static void start(void *self)
{
    struct counts *counts = self;

    ledger_begin(&counts->ledger);
}

static uint64_t due(void *self)
{
    const struct counts *counts = self;

    return counts->handover ? handover_due(counts->handover) : NEVER;
}

static void update(void *self, bool last)
{
    struct counts *counts = self;

    counts->stopped = last;
    if (counts->probing)
        probing_update(counts->probing, last);
    else
        handover_update(counts->handover, last);
}

/* Whether events are all that there is, since every Python has had to be left out of the counts. */
static bool has_only_events(const struct counts *counts)
{
    const struct run *run = counts->head.run;

    return run->events && !counts->ledger.has_counted &&
           (counts->ledger.gaps.others.count || run->processes.admitted);
}

static int check(void *self)
{
    const struct counts *counts = self;
    const struct problems *missed = &counts->ledger.gaps.others;

    if (has_only_events(counts))
        return 0;
    if (missed->count)
        return message_error(-ESRCH, "nothing was counted: %s", missed->items[0].text);
    return targets_explain_none(counts->head.run->targets);
}

static void read_ledger(struct counts *counts)
{
    struct targets *targets = counts->head.run->targets;

    ledger_read(&counts->ledger, counts->stopped);
    /* A process announces its block only once. */
    if (counts->ledger.gaps.drops.notices)
        targets_scan_again(targets);
    if (counts->stopped)
        return;
    if (counts->handover)
        handover_settle(counts->handover);
    else
        targets_settle(targets);
}

static int show_zero(const struct vmt_counter *counter, void *context)
{
    const struct run *run = context;

    if (!vmt_selection_has(run->options->selection, counter->name) ||
        strings_has(&run->result->unavailable, counter->name))
        return 0;
    return result_add(run->result, counter->name, 0);
}

static int mark_samples(struct run *run)
{
    static const char *const names[] = {KIND_ALLOCATED_BYTES, KIND_LIVE_BYTES};
    size_t number;
    int err = 0;

    for (size_t i = 0; !err && i < ARRAY_LENGTH(names); i++) {
        err = show_zero(&(struct vmt_counter){.name = names[i]}, run);
        if (result_find(run->result, names[i], &number))
            strings_insert(&run->result->estimated, names[i]);
    }
    return err;
}

static void mark_bursts(struct result *result)
{
    for (size_t i = 0; i < result_counter_count(result); i++) {
        if (light_is_in_bursts(result_counter(result, i).name))
            strings_insert(&result->estimated, result_counter(result, i).name);
    }
}

static int conclude(void *self, uint64_t from_ns, uint64_t to_ns)
{
    static const struct vmt_reading nothing = {.zeros = VMT_EVENT_ZEROS};
    struct counts *counts = self;
    struct ledger *ledger = &counts->ledger;
    struct run *run = counts->head.run;
    uint32_t wants = vmt_wants_mask(&counts->ours.asked) | vmt_wants_mask(&counts->ours.selected);
    int err;

    read_ledger(counts);
    interpreters_describe(&ledger->interpreters, run->result);
    if (has_only_events(counts))
        unavailable_find(run->options->selection, &vmt_builtin_layout, (struct vmt_wants){{0}},
                         &run->result->unavailable);
    while (ledger->nonce_count)
        result_add_window(run->result, (struct vmt_window){ledger->nonces[--ledger->nonce_count],
                                                           from_ns, to_ns});
    gaps_report(&ledger->gaps, wants, run->result);
    gaps_next_interval(&ledger->gaps);
    err = vmt_counters_visit(&vmt_builtin_layout, &nothing, show_zero, run);
    if (!err)
        err = mark_samples(run);
    if (run->options->is_light)
        mark_bursts(run->result);
    ledger->from_ns = to_ns;
    return err;
}

static void close_supply(void *self)
{
    struct counts *counts = self;

    probing_close(counts->probing);
    if (counts->ledger.processes)
        ledger_release(&counts->ledger);
    handover_close(counts->handover);
}

const struct source source_counts = {
    .size = sizeof(struct counts),
    .plan = plan,
    .open = open_supply,
    .start = start,
    .due = due,
    .update = update,
    .check = check,
    .conclude = conclude,
    .close = close_supply,
};
