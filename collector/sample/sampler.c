#include "sample/sampler.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include <vmtally/sampled.h>

#include "base/clock.h"
#include "base/message.h"
#include "base/proc.h"
#include "sample/codes.h"
#include "sample/opcodes.h"
#include "sample/programs.h"
#include "sample/ticker.h"

#define SWEEP_PERIOD SECOND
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
    uint64_t sweep_due;
    uint64_t dropped; /* of the ticker's, those that results have shown */
    char *refusal;    /* the first warning of a CPython that cannot be sampled */

    struct result *result; /* while the ring is read */
    struct result *notes;  /* the interpreters and warnings for the next result */
    uint64_t samples;
    uint64_t lost;
    bool lost_rows;
    int error;
};

static void charge(struct sampler *sampler, const struct key *key, uint32_t flags, uint64_t ticks)
{
    uint64_t time = ticks * sampler->period_ns;

    sampler->samples += ticks;
    sampler->lost += flags & TICK_IS_LOST ? ticks : 0;
    for (enum time i = 0; i < TIMES; i++) {
        if (!sampler->is_selected[i] || needed_flags[i] & ~flags)
            continue;
        sampler->error = result_add(sampler->result, counters[i], time) ?: sampler->error;
        sampler->lost_rows |= result_add_row(sampler->result, key, counters[i], time) != 0;
    }
}

static void on_process(struct sampler *sampler, const struct sample_process *record)
{
    struct program *program = programs_add(&sampler->programs, record);
    struct key key;

    if (!program)
        return;
    sampler->error = program_describe(program, sampler->notes) ?: sampler->error;
    if (!program->is_readable && !sampler->refusal && sampler->notes->warnings.count)
        sampler->refusal = strdup(sampler->notes->warnings.items[0]);
    if (!program->is_readable || !record->missed)
        return;
    key = programs_key(&sampler->programs, program, 0);
    charge(sampler, &key, TICK_IS_LOST, record->missed);
}

/* Returns false if a frame's code object is unknown. */
static bool add_stack(struct sampler *sampler, const struct sample_tick *tick, struct key *key)
{
    static const struct stack_frame cut = {.function = "[more frames]"};
    struct stacks *stacks = result_stacks(sampler->result);
    const struct stack *stack = NULL;
    int err = tick->flags & TICK_IS_CUT ? stacks_push(stacks, NULL, &cut, &stack) : 0;

    for (uint32_t i = tick->depth; !err && i--;) {
        struct stack_frame frame;

        if (!codes_locate(sampler->codes, &tick->frames[i], &frame))
            return false;
        err = stacks_push(stacks, stack, &frame, &stack);
    }
    sampler->lost_rows |= err != 0;
    if (!err) {
        key->by |= sampler->by & BY_CODE;
        key->stack = stack;
    }
    return true;
}

static bool add_place(const struct sampler *sampler, const struct sample_tick *tick,
                      struct key *key)
{
    struct stack_frame frame;

    if (!codes_locate(sampler->codes, &tick->frames[0], &frame))
        return false;
    key->by |= sampler->by & BY_PLACE;
    key_set_frame(key, &frame);
    return true;
}

static bool name_opcode(const struct sampler *sampler, const struct sample_tick *tick,
                        unsigned minor, char name[OPCODE_NAME_SIZE])
{
    int back = minor == 12 ? codes_units_back(sampler->codes, &tick->frames[0]) : 0;

    return back >= 0 &&
           sample_opcode_name(minor, (uint8_t)tick->units[SAMPLE_UNITS - 1 - back], name);
}

static const char *name_thread(const struct sample_tick *tick, unsigned minor)
{
    if (tick->flags & TICK_IS_FIRST_THREAD)
        return "MainThread";
    return minor >= FIRST_MINOR_TO_NAME_THREADS ? tick->thread_name : NULL;
}

static void on_tick(struct sampler *sampler, const struct sample_tick *tick)
{
    struct program *program = programs_find(&sampler->programs, &tick->program);
    char opcode[OPCODE_NAME_SIZE];
    uint32_t flags = tick->flags;
    struct key key = {0};
    unsigned minor;

    if (!program) {
        charge(sampler, &key, flags | TICK_IS_LOST, 1);
        return;
    }
    minor = program->version >> 16 & 0xFF;
    key = programs_key(&sampler->programs, program, tick->cgroup);
    key.by |= sampler->by & BY_THREAD;
    key.tid = tick->tid;
    key.thread = name_thread(tick, minor);
    if (tick->depth && !(sampler->by & BY_STACK ? add_stack(sampler, tick, &key)
                                                : add_place(sampler, tick, &key))) {
        flags |= TICK_IS_LOST;
    } else if (tick->depth && sampler->by & BY_DETAIL) {
        key.by |= BY_DETAIL;
        if (flags & TICK_IS_COUNTING)
            key.detail = VMT_SAMPLED_COUNTING;
        else
            key.detail = name_opcode(sampler, tick, minor, opcode) ? opcode : NULL;
    }
    charge(sampler, &key, flags, 1);
}

static void on_absent(const struct sample_absent *absent)
{
    uint64_t page = (uint64_t)getpagesize();
    char byte;

    for (uint64_t at = 0; at < absent->address % page + absent->size; at += page) {
        if (proc_read_memory((pid_t)absent->pid, absent->address / page * page + at, &byte, 1))
            break;
    }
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
    else
        on_absent(record);
    return 0;
}

int sampler_open(const struct sampler_plan *plan, struct sampler **opened)
{
    struct sampler *sampler = calloc(1, sizeof(*sampler));
    const struct ticker_plan ticker = {
        .period_ns = SECOND / plan->rate,
        .depth = plan->by & BY_STACK ? SAMPLE_DEPTH : (plan->by & BY_FINE) != 0,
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
    if (sampler)
        ticker_switch(sampler->ticker, on);
}

void sampler_read(struct sampler *sampler, struct result *result)
{
    if (!sampler)
        return;
    sampler->result = result;
    ticker_deliver(sampler->ticker);
    if (clock_now() >= sampler->sweep_due) {
        programs_sweep(&sampler->programs);
        sampler->sweep_due = clock_now() + SWEEP_PERIOD;
    }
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
        err = each->has_ended ? 0 : program_describe(each, notes);
    return err;
}

int sampler_conclude(struct sampler *sampler, struct result *result)
{
    uint64_t dropped;
    int err;

    if (!sampler)
        return 0;
    sampler_read(sampler, result);
    dropped = ticker_dropped(sampler->ticker) - sampler->dropped;
    charge(sampler, &(struct key){0}, TICK_IS_LOST, dropped);
    err = sampler->error ?: add_notes(sampler, result);
    for (enum time i = 0; !err && i < TIMES; i++) {
        if (sampler->is_selected[i])
            err = result_add(result, counters[i], 0)
                      ?: strings_insert(&result->estimated, counters[i]);
    }
    if (!err && dropped)
        err = result_warn(result,
                          "the collector fell behind, so %" PRIu64 " samples count toward "
                          "time.cpu_ns alone, and in no row; lower --rate",
                          dropped);
    if (!err && sampler->lost_rows)
        err =
            result_warn(result, "there were more rows of time than fit; the rest is unattributed");
    result->samples = sampler->samples;
    result->lost_samples = sampler->lost;
    result->processes = MAX(result->processes, sampler->programs.running + sampler->programs.ended);
    sampler->dropped += dropped;
    sampler->samples = sampler->lost = sampler->programs.ended = 0;
    sampler->lost_rows = false;
    return err;
}

uint64_t sampler_processes(const struct sampler *sampler)
{
    return sampler ? sampler->programs.admitted : 0;
}

uint64_t sampler_running(const struct sampler *sampler)
{
    return sampler ? sampler->programs.running : 0;
}

int sampler_check_not_empty(const struct sampler *sampler)
{
    if (!sampler || sampler->programs.admitted)
        return 0;
    if (sampler->refusal)
        return message_error(-ESRCH, "nothing was sampled: %s", sampler->refusal);
    message_note("no sample found CPython running: it used too little CPU time, or none ran");
    return 0;
}
