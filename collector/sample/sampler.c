#include "sample/sampler.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include <vmtally/sampled.h>

#include "base/clock.h"
#include "base/message.h"
#include "base/proc.h"
#include "sample/place.h"
#include "sample/programs.h"
#include "sample/tally.h"
#include "sample/ticker.h"

#define FIRST_MINOR_TO_NAME_THREADS 14

#define AS_ID(ID, name, text) TIME_##ID,
#define AS_NAME(ID, name, text) name,
enum time { VMT_SAMPLED_COUNTERS(AS_ID) TIMES };
static const char *const counters[TIMES] = {VMT_SAMPLED_COUNTERS(AS_NAME)};

/* The flag that a tick needs to count toward each. */
static const uint32_t needed_flags[TIMES] = {
    [TIME_GIL] = TICK_HOLDS_GIL, [TIME_GC] = TICK_COLLECTS};

struct sampler {
    unsigned by;
    uint64_t period_ns;
    bool is_selected[TIMES];
    struct ticker *ticker;
    struct codes *codes;
    struct programs programs;
    enum { READY, SAMPLING, STOPPING, STOPPED } state;
    char *refusal; /* the first warning of a CPython that cannot be sampled */

    struct result *result; /* while the ring is read */
    struct result *notes;  /* the interpreters and warnings for the next result */
    struct tally tally;    /* of that result */
    uint64_t ownerless;    /* of its samples, those that no process's balance has yet */
    int error;
};

static void charge(struct sampler *sampler, const struct key *key, uint32_t flags, uint64_t samples)
{
    uint64_t time = samples * sampler->period_ns;

    sampler->tally.samples += samples;
    sampler->tally.lost += flags & TICK_IS_LOST ? samples : 0;
    for (enum time i = 0; i < TIMES; i++) {
        if (!sampler->is_selected[i] || needed_flags[i] & ~flags)
            continue;
        sampler->error = result_add(sampler->result, counters[i], time) ?: sampler->error;
        sampler->tally.lost_rows |= result_add_row(sampler->result, key, counters[i], time) != 0;
    }
}

static void charge_dropped(struct sampler *sampler, uint64_t samples)
{
    charge(sampler, &(struct key){0}, TICK_IS_LOST, samples);
    sampler->ownerless += samples;
    sampler->tally.dropped += samples;
}

static void charge_process(struct sampler *sampler, struct program *program, uint64_t samples)
{
    if (samples) {
        const struct key key = programs_key(&sampler->programs, program, 0);

        charge(sampler, &key, TICK_IS_LOST, samples);
    }
}

/* Whatever has kept samples from being taken, the process's own clock has the time. */
static void check_clock(struct sampler *sampler, struct program *program, uint64_t clock_ns)
{
    struct imbalance found = balance_check(&program->balance, clock_ns, sampler->period_ns);
    struct tally *tally = &sampler->tally;
    bool is_denied = found.missing && program->is_denied && !program->executable;
    uint64_t charged;

    if (is_denied)
        tally->denied_pid = program->id.pid;
    if (!(found.missing ? program_survey(program) : program->is_python))
        return;
    charge_dropped(sampler, ticker_take_dropped(sampler->ticker));
    charged = MIN(found.missing, sampler->ownerless);
    sampler->ownerless -= charged;
    charge_process(sampler, program, found.missing - charged);
    tally->used_ns += found.used_ns;
    if (program->executable && !program->is_readable)
        tally->lacks_a_version |= found.used_ns > 0;
    else if (found.is_short && !is_denied)
        tally->short_pid = program->id.pid;
    else if (found.is_over)
        tally->over_pid = program->id.pid;
}

static void on_clock(struct sampler *sampler, const struct sample_clock *record)
{
    struct program *program = programs_find(&sampler->programs, record->program.pid);

    if (program && !program->has_ended && record->change != CHANGE_FORK) {
        /* Its files are gone, or another program's. */
        program->is_surveyed |= record->change != CHANGE_JOIN;
        check_clock(sampler, program, record->cpu_ns);
    }
    programs_change(&sampler->programs, record);
}

static void on_process(struct sampler *sampler, const struct sample_process *record)
{
    struct program *program = programs_announce(&sampler->programs, record, sampler->period_ns);

    if (!program)
        return;
    sampler->error = program_describe(program, sampler->notes) ?: sampler->error;
    if (!program->is_readable && !sampler->refusal && sampler->notes->warnings.count)
        sampler->refusal = strdup(sampler->notes->warnings.items[0]);
    if (record->missed * sampler->period_ns >= TALLY_NOTABLE_NS)
        sampler->tally.unreadable += record->missed;
    balance_add(&program->balance, record->missed);
    charge_process(sampler, program, record->missed);
}

static const char *name_thread(const struct sample_tick *tick, unsigned minor)
{
    if (tick->flags & TICK_IS_FIRST_THREAD)
        return "MainThread";
    return minor >= FIRST_MINOR_TO_NAME_THREADS ? tick->thread_name : NULL;
}

/* A thread is in the collector or in a finalizer, unless a finalizer has let another one run. So
 * once Python code is seen to run, the rest of the collection may be any thread's. */
static bool is_gc_shared(struct program *program, struct place *place)
{
    bool is_unsure = place->tick->flags & TICK_GC_IS_UNSURE;

    if (place->tick->depth && place->tick->flags & TICK_IS_ACTIVE)
        program->is_gc_shared = is_unsure && (program->is_gc_shared || place_is_outside_gc(place));
    return is_unsure && program->is_gc_shared;
}

static void on_tick(struct sampler *sampler, const struct sample_tick *tick)
{
    struct program *program = programs_find(&sampler->programs, tick->program.pid);
    struct place place = {.tick = tick, .codes = sampler->codes};
    struct tally *tally = &sampler->tally;
    uint32_t flags = tick->flags;
    struct key key;
    int err = 0;

    if (!program_is(program, &tick->program)) {
        charge_dropped(sampler, tick->periods);
        return;
    }
    place.minor = program->version >> 16 & 0xFF;
    key = programs_key(&sampler->programs, program, tick->cgroup);
    key.by |= sampler->by & BY_THREAD;
    key.tid = tick->tid;
    key.thread = name_thread(tick, place.minor);
    if (tick->depth)
        err = place_add_to_key(&place, sampler->by, result_stacks(sampler->result), &key);
    if (err == -ENOENT)
        flags |= TICK_IS_LOST;
    else if (err)
        tally->lost_rows = true;
    if (sampler->is_selected[TIME_GC] && is_gc_shared(program, &place)) {
        flags &= ~TICK_COLLECTS;
        tally->in_gc_unsure += tick->periods;
    }
    tally->unreadable += flags & TICK_IS_LOST ? tick->periods : 0;
    tally->is_placed |= tick->depth || !(sampler->by & BY_FINE);
    balance_add(&program->balance, tick->periods);
    charge(sampler, &key, flags, tick->periods);
}

static void on_absent(struct sampler *sampler, const struct sample_absent *absent)
{
    struct program *program = programs_find(&sampler->programs, absent->pid);
    uint64_t page = (uint64_t)getpagesize();
    char byte;
    int err = 0;

    for (uint64_t at = 0; !err && at < absent->address % page + absent->size; at += page)
        err = proc_read_memory((pid_t)absent->pid, absent->address / page * page + at, &byte, 1);
    if (program && err != -ESRCH)
        program->is_denied = err == -EPERM;
}

static int on_record(void *context, void *record, size_t size)
{
    struct sampler *sampler = context;
    uint32_t kind = *(const uint32_t *)record;

    if (kind == SAMPLE_TICK)
        on_tick(sampler, record);
    else if (kind == SAMPLE_PIECE)
        codes_add(sampler->codes, record, size - offsetof(struct sample_piece, bytes));
    else if (kind == SAMPLE_PROCESS)
        on_process(sampler, record);
    else if (kind == SAMPLE_CLOCK)
        on_clock(sampler, record);
    else
        on_absent(sampler, record);
    return 0;
}

int sampler_open(const struct sampler_plan *plan, struct sampler **opened)
{
    struct sampler *sampler = calloc(1, sizeof(*sampler));
    bool needs_frame =
        plan->by & BY_FINE || vmt_selection_samples(plan->selection, counters[TIME_GC]);
    const struct ticker_plan ticker = {
        .period_ns = SECOND / plan->rate,
        .depth = plan->by & BY_STACK ? SAMPLE_DEPTH : needs_frame,
        .marks_counting = plan->by & BY_DETAIL && vmt_selection_counts(plan->selection),
        .on_record = on_record,
        .context = sampler,
    };
    int err;

    *opened = sampler;
    if (!sampler || !(sampler->codes = codes_new()) || !(sampler->notes = result_new()))
        return message_error(-ENOMEM, "out of memory");
    sampler->by = plan->by;
    sampler->period_ns = ticker.period_ns;
    sampler->programs = (struct programs){.by = plan->by, .targets = plan->targets};
    for (enum time i = 0; i < TIMES; i++)
        sampler->is_selected[i] = vmt_selection_samples(plan->selection, counters[i]);
    err = ticker_open(&ticker, &sampler->ticker);
    return err ? err
               : targets_add_sampler(plan->targets, ticker_filter(sampler->ticker),
                                     ticker_fd(sampler->ticker));
}

void sampler_close(struct sampler *sampler)
{
    if (!sampler)
        return;
    ticker_close(sampler->ticker);
    codes_free(sampler->codes);
    programs_clear(&sampler->programs);
    result_free(sampler->notes);
    free(sampler->refusal);
    free(sampler);
}

void sampler_switch(struct sampler *sampler, bool on)
{
    if (sampler && on && sampler->state == READY) {
        sampler->state = SAMPLING;
        ticker_switch(sampler->ticker, true);
        sampler->error = programs_start(&sampler->programs, ticker_filter(sampler->ticker));
    } else if (sampler && !on && sampler->state == SAMPLING) {
        sampler->state = STOPPING;
    }
}

/* The ring has just been read, so few samples come between the clocks and the check. */
static void check_clocks(struct sampler *sampler)
{
    if (sampler->state == STOPPED)
        return;
    programs_read_clocks(&sampler->programs);
    if (sampler->state == STOPPING) {
        ticker_switch(sampler->ticker, false);
        sampler->state = STOPPED;
    }
    ticker_deliver(sampler->ticker);
    for (struct program *each = sampler->programs.table; each; each = each->hh.next) {
        if (!each->has_ended)
            check_clock(sampler, each, each->clock_ns);
    }
    programs_sweep(&sampler->programs);
}

void sampler_read(struct sampler *sampler, struct result *result)
{
    if (!sampler)
        return;
    sampler->result = result;
    ticker_deliver(sampler->ticker);
    if (ticker_next_second(sampler->ticker) || sampler->state == STOPPING)
        check_clocks(sampler);
}

/* Where counting has listed a file of that version, it knows more of it than we do. */
static int add_notes(struct sampler *sampler, struct result *result)
{
    struct result *notes = sampler->notes;
    struct strings counted = {0};
    int err = result_versions(result, &counted);

    for (size_t i = 0; !err && i < notes->interpreter_count; i++) {
        if (!strings_contains(&counted, notes->interpreters[i].version))
            err = result_add_interpreters(result, &notes->interpreters[i], 1);
    }
    strings_clear(&counted);
    if (!err)
        err = strings_insert_all(&result->warnings, &notes->warnings);
    result_clear_description(notes);
    for (struct program *each = sampler->programs.table; !err && each; each = each->hh.next)
        err = each->has_ended || !each->executable ? 0 : program_describe(each, notes);
    return err;
}

int sampler_conclude(struct sampler *sampler, struct result *result)
{
    int err;

    if (!sampler)
        return 0;
    sampler_read(sampler, result);
    check_clocks(sampler);
    charge_dropped(sampler, ticker_take_dropped(sampler->ticker));
    err = sampler->error ?: add_notes(sampler, result);
    for (enum time i = 0; !err && i < TIMES; i++) {
        if (sampler->is_selected[i])
            err = result_add(result, counters[i], 0)
                      ?: strings_insert(&result->estimated, counters[i]);
    }
    if (!err)
        err = tally_report(&sampler->tally, sampler->period_ns, result);
    result->processes = MAX(result->processes, sampler_running(sampler) + sampler->programs.ended);
    sampler->tally = (struct tally){0};
    sampler->ownerless = sampler->programs.ended = 0;
    return err;
}

uint64_t sampler_processes(const struct sampler *sampler)
{
    return sampler ? sampler->programs.admitted : 0;
}

uint64_t sampler_running(const struct sampler *sampler)
{
    return sampler ? programs_running(&sampler->programs) : 0;
}

int sampler_check_not_empty(const struct sampler *sampler)
{
    if (!sampler || sampler->programs.admitted)
        return 0;
    if (sampler->refusal)
        return message_error(-ESRCH, "nothing was sampled: %s", sampler->refusal);
    if (!sampler->tally.samples)
        message_note("no sample found CPython running: it used too little CPU time, or none ran");
    return 0;
}
