#include "events/events.h"

#include <errno.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/proc.h"
#include "base/text.h"
#include "events/cpu_clocks.h"
#include "events/listing.h"
#include "events/polling/poller.h"
#include "events/regions.h"
#include "events/waits.h"
#include "process/programs.h"

/* A library is read at its first sample, which is best done while its process is there. */
#define C_FRAMES_DELAY (100 * MILLISECOND)

struct events {
    struct events_plan plan;
    struct processes *processes;
    struct stream *stream; /* it has this or the poller */
    struct poller *poller;
    struct cpu_clocks *clocks; /* NULL without TRIGGER_TICK */
    struct waits *waits;       /* NULL without TRIGGER_SWITCH, and after the end */
    struct codes *codes;
    struct natives *natives; /* NULL without C frames */
    uint64_t clocks_due;     /* NEVER unless the stream is on */
    bool has_joined;         /* some program has */
    char *refusal;           /* the first warning of a CPython that cannot be read */

    /* For the next result. */
    struct result *notes;       /* its interpreters and warnings */
    struct result *thread_rows; /* by process and thread, until each thread's name is known */
    struct region_sightings regions;
    bool lost_rows;
    int error;
};

static struct result *rows_of(const struct events *events)
{
    return events->processes->by & BY_THREAD ? events->thread_rows : *events->plan.result;
}

struct stacks *events_stacks(const struct events *events)
{
    return result_stacks(rows_of(events));
}

void events_add(struct events *events, const struct key *key, const char *counter, uint64_t value)
{
    struct key row = *key;

    if (events->plan.stream.regions && !key->region)
        return;
    events->regions.is_inside = true;
    if (row.by & BY_THREAD) {
        threads_name(&events->processes->threads, &row, NAMED_BY_KERNEL);
        row.by |= BY_PROCESS;
        row.thread = NULL;
    }
    events->error = result_add(*events->plan.result, counter, value) ?: events->error;
    events->lost_rows |= result_add_row(rows_of(events), &row, counter, value) != 0;
}

static void on_event(struct events *events, const struct event_record *record)
{
    const unsigned by = events->processes->by;
    struct process *process = programs_find(events->processes, &record->program);
    struct event event = {record->trigger,    record->weight_ns,      .flags = record->flags,
                          .process = process, .codes = events->codes, .from_ns = record->time_ns};
    const struct c_stack *c_stack = process ? natives_of_event(events->natives, record) : NULL;
    int err = process ? 0 : -ENOENT;

    if (process) {
        event_name_thread(&event, events->processes, record->cgroup, record->tid,
                          record->flags & EVENT_IS_FIRST_THREAD, record->thread_name);
        regions_name(&events->regions, record, by, &event.key);
    }
    if (record->trigger == TRIGGER_SWITCH) {
        if (events->waits)
            waits_add_event(events->waits, record, events->codes, c_stack);
        return;
    }
    event.record = process && record->depth ? record : NULL;
    if (c_stack)
        err = event_locate_in_c(&event, record, c_stack, by, events_stacks(events));
    else if (event.record)
        err = event_locate(&event, by, events_stacks(events));
    if (err == -ENOENT)
        event.flags |= EVENT_IS_LOST;
    else if (err)
        events->lost_rows = true;
    events->plan.on_event(events->plan.context, &event);
}

static void on_python(struct events *events, const struct python_record *record)
{
    struct event early = {TRIGGER_TICK, record->missed_ns, .flags = EVENT_IS_LOST | EVENT_IS_EARLY};
    bool was_python;
    struct process *process = programs_announce(events->processes, record, &was_python);

    if (!process)
        return;
    program_describe(&process->program, events->notes);
    if (!process->program.is_readable && !events->refusal)
        events->refusal = memory_strdup(events->notes->problems.items[0].text);
    /* What a program did before it loaded CPython is not missing. */
    if (!was_python)
        events->plan.on_clock(events->plan.context, process,
                              record->cpu_ns - MIN(record->cpu_ns, record->missed_ns), true);
    if (!early.weight_ns)
        return;
    early.process = process;
    early.key = programs_key(events->processes, process, 0);
    events->plan.on_event(events->plan.context, &early);
}

static void on_process(struct events *events, const struct process_record *record)
{
    struct process *process = processes_find(events->processes, (pid_t)record->program.pid);

    if (process && program_is_running(&process->program) && record->change != PROCESS_FORKED) {
        /* Its files are gone, or another program's. */
        process->program.is_identified |= record->change != PROCESS_JOINED;
        events->plan.on_clock(events->plan.context, process, record->cpu_ns, false);
    }
    if (events->natives && record->change == PROCESS_FORKED)
        mappings_inherit(natives_mappings(events->natives), record);
    process = programs_change(events->processes, record);
    events->has_joined |= record->change == PROCESS_JOINED;
    if (process)
        events->plan.on_clock(events->plan.context, process, record->cpu_ns, true);
}

static void on_absent(struct events *events, const struct absent_record *absent)
{
    struct process *process = processes_find(events->processes, (pid_t)absent->pid);
    uint64_t page = (uint64_t)getpagesize();
    char byte;
    int err = 0;

    for (uint64_t at = 0; !err && at < absent->address % page + absent->size; at += page)
        err = proc_read_memory((pid_t)absent->pid, absent->address / page * page + at, &byte, 1);
    if (process && process->program.is_followed && err != -ESRCH)
        process->program.is_denied = err == -EPERM;
}

static int on_record(void *context, void *record, size_t size)
{
    struct events *events = context;

    switch (*(const enum record_kind *)record) {
    case RECORD_EVENT:
        on_event(events, record);
        break;
    case RECORD_CODE:
        codes_add(events->codes, record, size - offsetof(struct code_record, bytes));
        break;
    case RECORD_PYTHON:
        on_python(events, record);
        break;
    case RECORD_PROCESS:
        on_process(events, record);
        break;
    case RECORD_WAIT:
        if (events->waits)
            waits_add_record(events->waits, record);
        break;
    case RECORD_ABSENT:
        on_absent(events, record);
        break;
    case RECORD_NATIVE:
        natives_keep(events->natives, record);
        break;
    case RECORD_MAPPING:
        mappings_add(natives_mappings(events->natives), record);
        break;
    }
    return 0;
}

static void on_denial(void *context, struct process *process)
{
    struct events *events = context;
    char name[16] = "", *text;

    proc_field(process->pid, "comm", "", name, sizeof(name));
    if (!program_identify(process) && !text_starts_with(name, "python")) {
        process->program.is_denied = true;
        return;
    }
    text = memory_printf("no permission to read process %d: %s", process->pid,
                         proc_read_remedy(process->pid));
    result_warn(events->notes, PROBLEM_NO_PRIVILEGE, "%s", text);
    events->notes->exact = false;
    free(events->refusal);
    events->refusal = text;
}

static int open_stream(struct events *events)
{
    const struct events_plan *plan = &events->plan;
    int err = stream_open(&plan->stream, on_record, events, &events->stream);

    if (!err && plan->stream.triggers & 1 << TRIGGER_TICK)
        err = cpu_clocks_open(events->stream, plan->stream.period_ns, &events->clocks);
    if (!err)
        targets_add_data(plan->targets, stream_fd(events->stream));
    return err;
}

static struct filter *filter_of(struct events *events)
{
    return events->poller ? poller_filter(events->poller) : stream_filter(events->stream);
}

static void deliver(struct events *events)
{
    if (events->poller)
        poller_deliver(events->poller);
    stream_deliver(events->stream);
}

int events_open(const struct events_plan *plan, struct events **opened)
{
    struct events *events = memory_alloc(1, sizeof(*events));
    int err;

    *opened = events;
    *events = (struct events){.plan = *plan,
                              .processes = plan->processes,
                              .codes = plan->polls ? reader_codes() : codes_new(),
                              .natives = natives_new(plan->stream.c_depth),
                              .clocks_due = NEVER,
                              .notes = result_new(),
                              .thread_rows = result_new()};
    err = plan->polls
              ? poller_open(&(struct poller_plan){&events->plan.stream, plan->targets,
                                                  plan->processes, on_record, on_denial, events},
                            &events->poller)
              : open_stream(events);
    if (err)
        return err;
    if (plan->stream.triggers & 1 << TRIGGER_SWITCH)
        events->waits =
            waits_new(&(struct waits_plan){events->stream, plan->processes, plan->stream.regions,
                                           plan->on_event, plan->context, events->natives});
    return targets_fill_filter(plan->targets, filter_of(events));
}

void events_close(struct events *events)
{
    if (!events)
        return;
    poller_close(events->poller);
    waits_free(events->waits);
    cpu_clocks_close(events->clocks);
    stream_close(events->stream);
    codes_free(events->plan.polls ? NULL : events->codes);
    natives_free(events->natives);
    programs_clear(events->processes);
    result_free(events->notes);
    result_free(events->thread_rows);
    free(events->refusal);
    free(events);
}

struct stream *events_stream(const struct events *events)
{
    return events->stream;
}

static void tell_clocks(struct events *events, bool begin)
{
    FOR_EACH_PROCESS (events->processes) {
        if (program_is_running(&process->program))
            events->plan.on_clock(events->plan.context, process, process->program.clock_ns, begin);
    }
}

/* BPF announces a program at its first event, which one that sleeps may never have. */
static void begin_waits(struct events *events, struct process *process)
{
    struct python_record record = {.parent = (uint32_t)proc_parent(process->pid)};
    struct listing listing;

    listing_take(&listing, events->stream, process->pid);
    record.verdict = reader_find_python(process->pid, &record.python);
    if (listing.count && record.verdict > NOT_PYTHON) {
        record.program = listing.threads->record->program;
        on_python(events, &record);
    } else if (reader_was_denied()) {
        result_warn(events->notes, PROBLEM_NO_PRIVILEGE,
                    "the threads of process %d are left out until they "
                    "run, as reading it needs CAP_SYS_PTRACE; run vmtally with sudo",
                    process->pid);
        events->notes->exact = false;
    }
    listing_release(&listing);
    if (process->program.is_readable)
        waits_begin(events->waits, process);
}

static void begin_joined(struct events *events)
{
    events->has_joined = false;
    FOR_EACH_PROCESS (events->processes) {
        struct program *program = &process->program;
        bool is_due = program->has_joined && program->is_python && program_is_running(program);

        program->has_joined = false;
        if (is_due && events->waits)
            begin_waits(events, process);
    }
}

void events_start(struct events *events)
{
    stream_switch(events->stream, true);
    programs_start(events->processes, filter_of(events));
    tell_clocks(events, true);
    if (events->poller)
        poller_start(events->poller, events->waits ? waits_waiters(events->waits) : NULL);
    else
        begin_joined(events);
    events->clocks_due = clock_now() + SECOND;
}

uint64_t events_due(const struct events *events)
{
    uint64_t due =
        clock_earlier(events->clocks_due, events->waits ? waits_due(events->waits) : NEVER);

    if (events->poller)
        return poller_due(events->poller);
    return events->natives ? clock_earlier(due, clock_now() + C_FRAMES_DELAY) : due;
}

/* The ring has just been read, so few events come between the clocks and their telling. */
static void read_clocks(struct events *events, bool last)
{
    if (events->clocks_due == NEVER)
        return;
    programs_read_clocks(events->processes);
    stream_switch(events->stream, !last);
    events->clocks_due = last ? NEVER : clock_now() + SECOND;
    deliver(events);
    tell_clocks(events, false);
    programs_sweep(events->processes);
    natives_sweep(events->natives, events->processes);
}

void events_update(struct events *events, bool last)
{
    if (events->poller && !last)
        poller_update(events->poller);
    else
        deliver(events);
    if (events->has_joined)
        begin_joined(events);
    if (events->waits && last)
        waits_settle(events->waits, *events->plan.result);
    else if (events->waits)
        waits_update(events->waits);
    if (events->poller && last)
        poller_stop(events->poller);
    if (last) {
        waits_free(events->waits);
        events->waits = NULL;
    }
    if (last || clock_now() >= events->clocks_due)
        read_clocks(events, last);
    if (events->clocks && !last)
        cpu_clocks_update(events->clocks);
}

void events_flush(struct events *events)
{
    deliver(events);
    if (events->waits)
        waits_settle(events->waits, *events->plan.result);
    read_clocks(events, false);
}

/* Where counting has listed a file of that version, it knows more of it than we do. */
static void add_notes(struct events *events, struct result *result)
{
    struct result *notes = events->notes;
    struct strings counted = {0};

    result_versions(result, &counted);
    for (size_t i = 0; i < notes->interpreter_count; i++) {
        if (!strings_contains(&counted, notes->interpreters[i].version))
            result_add_interpreters(result, &notes->interpreters[i], 1);
    }
    strings_clear(&counted);
    problems_add_all(&result->problems, &notes->problems);
    result->exact &= notes->exact;
    result_clear_description(notes);
    FOR_EACH_PROCESS (events->processes) {
        if (!process->program.has_ended && process->program.executable)
            program_describe(&process->program, notes);
    }
}

static void add_thread_rows(struct events *events, struct result *result)
{
    for (size_t i = 0; i < result_row_count(events->thread_rows); i++) {
        const struct row *row = result_row(events->thread_rows, i);
        struct key key = row->key;

        if (key.by & BY_THREAD)
            threads_name(&events->processes->threads, &key, NAMED_BY_KERNEL);
        key.by &= events->processes->by | ~(unsigned)BY_PROCESS;
        events->lost_rows |= result_add_cells(result, &key, events->thread_rows, row) != 0;
    }
    result_free(events->thread_rows);
    events->thread_rows = result_new();
}

int events_conclude(struct events *events)
{
    struct result *result = *events->plan.result;

    add_notes(events, result);
    add_thread_rows(events, result);
    natives_report(events->natives, result);
    if (events->plan.stream.regions)
        regions_report(&events->regions, result);
    if (events->lost_rows)
        result_warn(result, PROBLEM_ROWS_FULL,
                    "there were more rows of time than fit; the rest is unattributed");
    events->lost_rows = false;
    return events->error;
}

int events_check(const struct events *events)
{
    if (events->processes->admitted || !events->refusal)
        return 0;
    return message_error(-ESRCH, "nothing was sampled: %s", events->refusal);
}
