/* The set `time`: each tick is a sample of a thread's CPU time. */
#include <sys/param.h>

#include "base/clock.h"
#include "process/programs.h"
#include "sources/source.h"
#include "sources/time/clock_check.h"
#include "sources/time/losses.h"

#define GC_TIME "time.gc_ns"

static const struct {
    const char *name;
    uint32_t needed_flag; /* for a sample to count toward it */
} counters[] = {{"time.cpu_ns", 0}, {"time.gil_ns", EVENT_HOLDS_GIL}, {GC_TIME, EVENT_COLLECTS}};

struct time_source {
    struct source_head head;
    uint64_t period_ns;
    bool is_selected[ARRAY_LENGTH(counters)];
    bool wants_gc;
    bool counts_starts;
    struct losses losses; /* of the next result */
    uint64_t ownerless;   /* of its samples, those that no process's clock has claimed yet */
};

struct timed_program {
    struct clock_check check;
    bool is_gc_shared; /* Python code has run during the present collection */
};

static void plan(void *self, struct targets_plan *targets, struct stream_plan *stream)
{
    struct time_source *time = self;
    const struct session_options *options = time->head.run->options;

    (void)targets;
    time->period_ns = stream->period_ns;
    time->counts_starts = vmt_selection_has(options->selection, "event.py_start");
    time->wants_gc = vmt_selection_samples(options->selection, GC_TIME);
    for (size_t i = 0; i < ARRAY_LENGTH(counters); i++)
        time->is_selected[i] = vmt_selection_samples(options->selection, counters[i].name);
    stream->triggers |= 1 << TRIGGER_TICK;
    stream->depth = MAX(stream->depth, time->wants_gc);
    stream->marks_counting = options->by & BY_DETAIL && vmt_selection_counts(options->selection);
}

static void charge(struct time_source *time, const struct key *key, uint32_t flags,
                   uint64_t samples)
{
    time->losses.samples += samples;
    time->losses.lost += flags & EVENT_IS_LOST ? samples : 0;
    for (size_t i = 0; samples && i < ARRAY_LENGTH(counters); i++) {
        if (time->is_selected[i] && !(counters[i].needed_flag & ~flags))
            events_add(time->head.run->events, key, counters[i].name, samples * time->period_ns);
    }
}

/* With those that the ring had no room for. */
static void charge_dropped(struct time_source *time, uint64_t weight_ns)
{
    uint64_t dropped_ns = stream_take_dropped(events_stream(time->head.run->events), TRIGGER_TICK);
    uint64_t samples = (weight_ns + dropped_ns) / time->period_ns;

    charge(time, &(struct key){0}, EVENT_IS_LOST, samples);
    time->ownerless += samples;
    time->losses.dropped += samples;
}

static bool has_any(const char *opcode, const char *const *parts)
{
    while (*parts && !strstr(opcode, *parts))
        parts++;
    return *parts;
}

/* Whether it is certain that no collection has begun at the innermost frame. */
static bool is_outside_gc(const struct event *event)
{
    /* A collection can begin in these, or in an instruction that they stand in for. */
    static const char *const collecting[] = {
        "CALL",          "RESUME",  "JUMP_BACKWARD", "EXECUTOR",     "FORMAT_",
        "CONVERT_VALUE", "IMPORT_", "_LINE",         "_INSTRUCTION", NULL};
    /* Before 3.12 it begins wherever an object is made, which these never do. */
    static const char *const never[] = {
        "LOAD_FAST",     "STORE_FAST",   "LOAD_CONST", "JUMP_ABSOLUTE",
        "JUMP_BACKWARD", "JUMP_FORWARD", NULL};
    const char *opcode = event_opcode(event);

    if (!opcode)
        return false;
    return event_minor(event) < 12 ? has_any(opcode, never) : !has_any(opcode, collecting);
}

/* A thread is in the collector or in a finalizer, unless a finalizer has let another one run. So
 * once Python code is seen to run, the rest of the collection may be any thread's. */
static bool is_gc_shared(struct timed_program *program, const struct event *event)
{
    bool is_unsure = event->flags & EVENT_GC_IS_UNSURE;

    if (event->record && event->flags & EVENT_IS_ACTIVE)
        program->is_gc_shared = is_unsure && (program->is_gc_shared || is_outside_gc(event));
    return is_unsure && program->is_gc_shared;
}

/* What CPython spends on its way to our code is at the instruction that we have had instrumented.
 */
static const char *name_detail(const struct time_source *time, const struct event *event)
{
    const char *opcode = event_opcode(event);

    if (event->flags & EVENT_IS_COUNTING ||
        (time->counts_starts && opcode && !strcmp(opcode, "INSTRUMENTED_RESUME")))
        return VMT_SAMPLED_COUNTING;
    return event->flags & EVENT_IS_COMPILED ? VMT_SAMPLED_COMPILED : opcode;
}

static void on_event(void *self, struct event *event)
{
    struct time_source *time = self;
    struct losses *losses = &time->losses;
    uint64_t samples = event->weight_ns / time->period_ns;
    struct timed_program *program;

    if (event->trigger != TRIGGER_TICK)
        return;
    if (!event->process) {
        charge_dropped(time, event->weight_ns);
        return;
    }
    program = source_state(&time->head, event->process, sizeof(*program));
    clock_check_add(&program->check, samples);
    if (event->key.by & BY_DETAIL)
        event->key.detail = name_detail(time, event);
    if (time->wants_gc && is_gc_shared(program, event)) {
        event->flags &= ~(uint32_t)EVENT_COLLECTS;
        losses->in_gc_unsure += samples;
    }
    if (event->flags & EVENT_IS_EARLY) {
        losses->unreadable += event->weight_ns >= LOSSES_NOTABLE_NS ? samples : 0;
    } else {
        losses->unreadable += event->flags & EVENT_IS_LOST ? samples : 0;
        losses->is_placed |= event->record || !(time->head.run->options->by & BY_FINE);
    }
    charge(time, &event->key, event->flags, samples);
}

/* Samples that the ring has dropped are among the missing, and have been charged already. */
static void charge_missing(struct time_source *time, struct process *process, uint64_t missing)
{
    uint64_t dropped;

    charge_dropped(time, 0);
    dropped = MIN(missing, time->ownerless);
    time->ownerless -= dropped;
    if (missing > dropped) {
        const struct key key = programs_key(&time->head.run->processes, process, 0);

        charge(time, &key, EVENT_IS_LOST, missing - dropped);
    }
}

/* Whatever has kept samples from being taken, the process's own clock has the time. */
static void on_clock(void *self, struct process *process, uint64_t cpu_ns, bool begins)
{
    struct time_source *time = self;
    struct timed_program *timed = source_state(&time->head, process, sizeof(*timed));
    const struct program *program = &process->program;
    struct losses *losses = &time->losses;
    struct discrepancy found;
    bool is_denied;

    if (begins) {
        clock_check_start(&timed->check, cpu_ns);
        return;
    }
    found = clock_check_compare(&timed->check, cpu_ns, time->period_ns);
    is_denied = found.missing && program->is_denied && !program->executable;
    if (is_denied)
        losses->denied_pid = (uint32_t)process->pid;
    if (!(found.missing ? program_identify(process) : program->is_python))
        return;
    charge_missing(time, process, found.missing);
    losses->used_ns += found.used_ns;
    if (program->executable && !program->is_readable)
        losses->lacks_a_version |= found.used_ns > 0;
    else if (found.is_short && !is_denied)
        losses->short_pid = (uint32_t)process->pid;
    else if (found.is_over)
        losses->over_pid = (uint32_t)process->pid;
}

static int check(void *self)
{
    const struct time_source *time = self;
    int err = events_check(time->head.run->events);

    if (!err && !time->losses.samples)
        message_note("no sample found CPython running: it used too little CPU time, or none ran");
    return err;
}

static int conclude(void *self, uint64_t from_ns, uint64_t to_ns)
{
    struct time_source *time = self;

    (void)from_ns, (void)to_ns;
    charge_dropped(time, 0);
    losses_report(&time->losses, time->period_ns, time->head.run->result);
    time->losses = (struct losses){0};
    time->ownerless = 0;
    return 0;
}

const struct source source_time = {
    .size = sizeof(struct time_source),
    .plan = plan,
    .on_event = on_event,
    .on_clock = on_clock,
    .check = check,
    .conclude = conclude,
};
