#include "sources/session.h"

#include <errno.h>
#include <malloc.h>
#include <sys/resource.h>
#include <unistd.h>

#include <vmtally/wakeup.h>

#include "attach/kernel_types.h"
#include "attach/loader.h"
#include "base/clock.h"
#include "sources/counts/unavailable.h"
#include "sources/windows.h"
#include "target/named.h"

#define PRIORITY (-10)
#define KEPT_HEAP (4 << 20)
#define UNCOUNTABLE "counts are unavailable, as this Python " VMT_AGENT_UNFIT

#define AS_DECLARATION(name, counters, cost) extern const struct source source_##name;
#define AS_ROW(name, counters, cost) {&source_##name, #name, counters},
#define AS_NAME(name, text) name,

extern const struct source source_counts, source_trace, source_thread_names, source_timeline;
VMT_SAMPLED_SETS(AS_DECLARATION)

static const struct source_row {
    const struct source *source;
    const char *set;      /* NULL unless it is sampled */
    const char *counters; /* of that set, as globs */
} sources[] = {{&source_counts, NULL, NULL},
               {&source_trace, NULL, NULL},
               VMT_SAMPLED_SETS(AS_ROW){&source_thread_names, NULL, NULL},
               {&source_timeline, NULL, NULL}};

_Static_assert(ARRAY_LENGTH(sources) <= SOURCES_LIMIT, "each source has a state in a program");

struct session {
    struct run run;
    struct active {
        const struct source *source;
        struct source_head *self;
    } active[SOURCES_LIMIT + 1]; /* ends with one that has no source */
    uint64_t taken_ns;           /* when the next result's time began */
    time_t taken_at;
    bool is_over;
    bool is_uncountable; /* even with the BPF that it lacks */
};

/* Each source in use that has the operation. */
#define FOR_EACH_SOURCE(session, operation)                                                        \
    for (const struct active *each = (session)->active; each->source; each++)                      \
        if (each->source->operation)

const char *session_default_set(const struct target_options *target)
{
    return target->command ? "events,rare" : "rare,exceptions,gc";
}

static bool can_count(const struct run *run)
{
    return run->has_bpf || run->options->target->command;
}

static bool is_wanted(const struct session *session, const struct source_row *row)
{
    const struct run *run = &session->run;
    const struct session_options *options = run->options;

    if (options->trace)
        return row->source == &source_trace;
    if (row->source == &source_thread_names)
        return options->by & BY_THREAD && session->active->source &&
               vmt_selection_samples(options->selection, NULL);
    if (row->source == &source_timeline)
        return options->keeps_timeline && session->active->source;
    if (row->set)
        return vmt_selection_samples(options->selection, row->counters);
    /* Only that source can ask a process to show its regions. */
    return row->source == &source_counts && can_count(run) &&
           (vmt_selection_counts(options->selection) || options->regions);
}

static const char *way_to_bpf(const struct target_options *target)
{
    return target->no_bpf ? "drop --no-bpf" : "run vmtally with sudo, or see `vmtally doctor`";
}

/* Where nothing can be done without it, the failure to load it says what is wrong. */
static bool takes_bpf(const struct session_options *options)
{
    const struct target_options *target = options->target;

    if (options->trace || target->all)
        return true;
    return !target->no_bpf &&
           (!(target->command || vmt_selection_samples(options->selection, NULL)) ||
            loader_can_load());
}

static int choose_sources(struct session *session)
{
    const struct session_options *options = session->run.options;
    struct active *next = session->active;
    const char *refused = options->per_event                 ? "--per-event"
                          : options->c_depth == ALL_C_FRAMES ? "--native"
                                                             : NULL;

    session->run.has_bpf = takes_bpf(options);
    session->is_uncountable = !session->run.has_bpf && named_are_uncountable(options->target);
    for (unsigned i = 0; i < ARRAY_LENGTH(sources); i++) {
        if (!is_wanted(session, &sources[i]))
            continue;
        *next = (struct active){sources[i].source, memory_alloc(1, sources[i].source->size)};
        *next++->self = (struct source_head){&session->run, i};
    }
    if (session->run.has_bpf || (next != session->active && !refused))
        return 0;
    if (session->is_uncountable && !refused)
        return message_error(-ENOTSUP, UNCOUNTABLE);
    return message_error(-EPERM, "%s needs BPF, which is not in use; %s",
                         refused ?: "counting a running process", way_to_bpf(options->target));
}

static void on_event(void *context, struct event *event)
{
    FOR_EACH_SOURCE ((struct session *)context, on_event)
        each->source->on_event(each->self, event);
}

static void on_clock(void *context, struct process *process, uint64_t cpu_ns, bool begins)
{
    FOR_EACH_SOURCE ((struct session *)context, on_clock)
        each->source->on_clock(each->self, process, cpu_ns, begins);
}

static int open_sources(struct session *session)
{
    struct run *run = &session->run;
    const unsigned by = run->options->by;
    struct targets_plan targets = {
        .options = run->options->target, .is_probeless = true, .without_bpf = !run->has_bpf};
    struct events_plan events = {.stream.period_ns = SECOND / (run->options->rate ?: USUAL_RATE),
                                 .stream.depth = by & BY_STACK ? EVENT_DEPTH : (by & BY_FINE) != 0,
                                 .stream.c_depth =
                                     run->has_bpf ? run->options->c_depth : NO_C_FRAMES,
                                 .stream.regions = run->options->regions,
                                 .polls = !run->has_bpf,
                                 .processes = &run->processes,
                                 .result = &run->result,
                                 .on_event = on_event,
                                 .on_clock = on_clock,
                                 .context = session};
    int err;

    FOR_EACH_SOURCE (session, plan)
        each->source->plan(each->self, &targets, &events.stream);
    err = targets_open(&targets, &run->targets);
    run->processes = (struct processes){.by = by, .targets = run->targets};
    events.targets = run->targets;
    if (!err && events.stream.triggers)
        err = events_open(&events, &run->events);
    FOR_EACH_SOURCE (session, open)
        err = err ?: each->source->open(each->self);
    kernel_types_release();
    return err;
}

/* An ended process holds its room in the buffer until we have decoded it. So that a
 * saturated machine cannot outrun us, we ask for a larger share of the processor, if we
 * may, and keep the heap that decoding needs instead of faulting it in each time. */
static void prepare_to_keep_up(void)
{
    if (getpriority(PRIO_PROCESS, 0) == 0)
        setpriority(PRIO_PROCESS, 0, PRIORITY);
    mallopt(M_MMAP_THRESHOLD, KEPT_HEAP / 2);
    mallopt(M_TRIM_THRESHOLD, KEPT_HEAP);
}

int session_start(const struct session_options *options, struct session **started)
{
    struct session *session = memory_alloc(1, sizeof(*session));
    struct run *run = &session->run;
    int err;

    *started = session;
    *run = (struct run){.options = options, .result = result_new()};
    err = choose_sources(session) ?: open_sources(session);
    if (err)
        return err;
    if (!options->trace)
        prepare_to_keep_up();
    FOR_EACH_SOURCE (session, start)
        each->source->start(each->self);
    if (run->events)
        events_start(run->events);
    session->taken_ns = clock_now();
    session->taken_at = time(NULL);
    return targets_release(run->targets, options->trace ? "counting and tracing" : "counting");
}

enum wait_result session_wait(struct session *session, int input_fd, int timeout_ms)
{
    struct run *run = &session->run;
    uint64_t wake = clock_deadline(timeout_ms);
    enum wait_result outcome;

    if (run->events)
        wake = clock_earlier(wake, events_due(run->events));
    FOR_EACH_SOURCE (session, due)
        wake = clock_earlier(wake, each->source->due(each->self));
    outcome = targets_wait(run->targets, input_fd, wake);
    if (run->events)
        events_update(run->events, outcome == WAIT_STOPPED);
    FOR_EACH_SOURCE (session, update)
        each->source->update(each->self, outcome == WAIT_STOPPED);
    session->is_over = run->has_failed || outcome == WAIT_STOPPED;
    return session->is_over ? WAIT_STOPPED : outcome;
}

/* The counters of a sampled set are estimates. */
static int describe_set(const struct run *run, const struct source_row *row)
{
    static const char *const counters[] = {VMT_SAMPLED_COUNTERS(AS_NAME)};
    const struct vmt_selection *selection = run->options->selection;
    struct result *result = run->result;
    int err = 0;

    for (size_t i = 0; !err && i < ARRAY_LENGTH(counters); i++) {
        if (!vmt_sampled_is_among(row->counters, counters[i]) ||
            !vmt_selection_samples(selection, counters[i]))
            continue;
        strings_insert(&result->estimated, counters[i]);
        err = result_add(result, counters[i], 0);
    }
    return err;
}

static int describe(struct session *session)
{
    struct run *run = &session->run;
    const struct session_options *options = run->options;
    struct result *result = run->result;
    char host[HOST_NAME_MAX + 1] = "";
    int err = 0;

    result->by |= options->by;
    result->regions = options->regions;
    result->processes = processes_next_interval(&run->processes);
    gethostname(host, sizeof(host) - 1);
    strings_insert(&result->hosts, host);
    result_select(result, options->selection);
    for (char **word = options->target->command; word && *word; word++) {
        if (result->command.count < STRINGS_LIMIT)
            strings_append(&result->command, *word);
    }
    if (!can_count(run) && vmt_selection_counts(options->selection)) {
        unavailable_find(options->selection, &vmt_builtin_layout, (struct vmt_wants){{0}},
                         &result->unavailable);
        if (session->is_uncountable)
            result_warn(result, PROBLEM_OLD_INTERPRETER, UNCOUNTABLE);
        else
            result_warn(result, PROBLEM_NEEDS_BPF,
                        "counts are unavailable, as counting a running process needs BPF; %s",
                        way_to_bpf(options->target));
    }
    for (size_t i = 0; !err && i < ARRAY_LENGTH(sources); i++)
        err = sources[i].set ? describe_set(run, &sources[i]) : 0;
    return err;
}

int session_take(struct session *session, struct result **result)
{
    struct run *run = &session->run;
    uint64_t now = clock_now();
    int err = 0;

    *result = NULL;
    if (run->events)
        events_flush(run->events);
    FOR_EACH_SOURCE (session, conclude)
        err = err ?: each->source->conclude(each->self, session->taken_ns, now);
    if (!err && run->events)
        err = events_conclude(run->events);
    err = err ?: describe(session);
    if (err)
        return message_error(err, "cannot make the result: %s", result_strerror(err));
    if (session->is_over)
        source_roots_describe(&run->processes.roots, run->result);
    windows_add_target(run->result, run->options->target, session->taken_ns, now);
    *result = run->result;
    (*result)->nanoseconds = now - session->taken_ns;
    (*result)->started = session->taken_at;
    session->taken_ns = now;
    session->taken_at = time(NULL);
    run->result = result_new();
    return 0;
}

void session_guard(struct session *session, bool on)
{
    targets_guard(session->run.targets, on);
}

uint64_t session_processes(const struct session *session)
{
    return session->run.processes.admitted;
}

uint64_t session_running(const struct session *session)
{
    return processes_running(&session->run.processes);
}

int session_check(const struct session *session)
{
    int err = 0;

    if (session->run.processes.admitted)
        return 0;
    FOR_EACH_SOURCE (session, check)
        err = err ?: each->source->check(each->self);
    return err;
}

int session_stop(struct session *session, const struct target_options *target, int error)
{
    struct targets *targets = session ? session->run.targets : NULL;

    if (session) {
        events_close(session->run.events);
        FOR_EACH_SOURCE (session, close)
            each->source->close(each->self);
        for (const struct active *each = session->active; each->source; each++)
            free(each->self);
        threads_clear(&session->run.processes.threads);
        source_roots_clear(&session->run.processes.roots);
        result_free(session->run.result);
        free(session);
    }
    return targets_finish(targets, target, error);
}
