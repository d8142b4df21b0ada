#include "target/discovery.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/message.h"
#include "target/named.h"

#define SCAN_PERIOD SECOND
#define SWEEP_PERIOD (2 * SECOND)
#define LEFT_OUT_LIMIT 8

/* What we have done with a binary. */
struct placement {
    bool named; /* by the options */
    /* By named process, while each has links of its own. Otherwise only the first is used. */
    bool attached[TARGET_PIDS_LIMIT];
};

struct discovery {
    struct targets_plan plan;
    const struct scope *scope;
    struct target_hooks hooks;
    struct news *news; /* NULL if the kernel gives none */
    struct binaries *binaries;
    struct strings left_out;
    bool per_process; /* links name a PID */
    bool started;
    uint64_t scanned;
    uint64_t scan_due;
    uint64_t sweep_due;
    unsigned swept;   /* the number that the sweep has come to */
    unsigned evicted; /* and the search for room */
    struct placement placements[BINARIES_LIMIT + 1];
};

enum extent { PASSING, LASTING };

PRINTF_LIKE(3, 4)
static void report_gap(struct discovery *discovery, enum extent extent, const char *format, ...)
{
    char why[PATH_MAX + 256];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(why, sizeof(why), format, arguments);
    va_end(arguments);
    if (extent == LASTING && discovery->left_out.count < LEFT_OUT_LIMIT)
        strings_insert(&discovery->left_out, why);
    discovery->hooks.gap(discovery->hooks.context, why);
}

static bool *attached(struct discovery *discovery, unsigned binary, pid_t pid)
{
    const struct target_options *options = discovery->plan.options;
    size_t index = 0;

    while (discovery->per_process && index + 1 < options->pid_count && options->pids[index] != pid)
        index++;
    return &discovery->placements[binary].attached[index];
}

static void report_late(struct discovery *discovery, const struct binary *binary, pid_t pid)
{
    if (target_is_pids_alone(discovery->plan.options))
        report_gap(discovery, PASSING, "process %d went on to run %s, whose start was missed", pid,
                   binary->path);
    else
        report_gap(discovery, PASSING,
                   "%s was not known when the run began, so its start was missed; name it with "
                   "--python",
                   binary->path);
}

/* Returns 1 if the file was attached now, 0 if it had been, or an error. */
static int attach(struct discovery *discovery, const struct binary *binary, pid_t pid)
{
    const struct target_options *options = discovery->plan.options;
    bool *done = attached(discovery, binary->number, pid);
    int err;

    if (*done)
        return 0;
    *done = true;
    if (options->verbose)
        message_note("attaching to %s", binary->path);
    err =
        discovery->hooks.attach(discovery->hooks.context, binary, discovery->per_process ? pid : 0);
    /* Anyone can run a file that the kernel refuses, so only the user's own can fail the run. */
    if (err && err != -ESRCH && !discovery->started && discovery->placements[binary->number].named)
        return err;
    /* A bystander's file, which matters only if the command comes to run it. */
    if (err && options->command && !discovery->started)
        *done = false;
    else if (err && err != -ESRCH)
        report_gap(discovery, LASTING, "%s is left out: its probes could not be placed",
                   binary->path);
    else if (discovery->started && pid)
        report_late(discovery, binary, pid);
    return 1;
}

static void detach(struct discovery *discovery, const struct binary *binary)
{
    struct placement *placement = &discovery->placements[binary->number];

    discovery->hooks.detach(discovery->hooks.context, binary);
    memset(placement->attached, 0, sizeof(placement->attached));
}

static void let_go(struct discovery *discovery, const struct binary *binary)
{
    if (discovery->plan.options->verbose)
        message_note("letting go of %s", binary->path);
    detach(discovery, binary);
    discovery->placements[binary->number].named = false;
    binaries_close(discovery->binaries, binary);
}

/* A binary that is not the user's own, or NULL. */
static const struct binary *get_unnamed(const struct discovery *discovery, unsigned number)
{
    return discovery->placements[number].named ? NULL : binaries_get(discovery->binaries, number);
}

static bool free_if_released(struct discovery *discovery, const struct binary *binary)
{
    if (binary->fd >= 0 || !discovery->hooks.release ||
        !discovery->hooks.release(discovery->hooks.context, binary))
        return false;
    binaries_remove(discovery->binaries, binary);
    return true;
}

/* For -a. If a file comes back, its start is missed, so one that is in nobody's way stays. Closing
 * links is slow, so the sweep pauses after each file for the other work that is waiting. */
static void sweep(struct discovery *discovery)
{
    const struct binary *binary;

    while (++discovery->swept <= BINARIES_LIMIT) {
        binary = get_unnamed(discovery, discovery->swept);
        if (!binary || free_if_released(discovery, binary) || binary->fd < 0)
            continue;
        if (!binaries_is_permanent(binary) && !binaries_in_use(discovery->binaries, binary)) {
            let_go(discovery, binary);
            return;
        }
    }
    discovery->swept = 0;
    discovery->sweep_due = clock_now() + SWEEP_PERIOD;
}

/* Frees one binary, the oldest that it can. The first round may only note files as idle. */
static bool make_room(struct discovery *discovery, int error)
{
    if (error != -E2BIG || !discovery->started || target_is_pids_alone(discovery->plan.options))
        return false;
    for (int i = 0; i < 2 * BINARIES_LIMIT; i++) {
        const struct binary *binary = get_unnamed(discovery, ++discovery->evicted);

        discovery->evicted %= BINARIES_LIMIT;
        if (binary && binary->fd >= 0 && !binaries_in_use(discovery->binaries, binary))
            let_go(discovery, binary);
        if (binary && free_if_released(discovery, binary))
            return true;
    }
    return false;
}

/* Most processes are simply not ours. Some may be, and we cannot count them. */
static void note_refusal(struct discovery *discovery, const char *what, int error)
{
    if (error == -EPROTO || error == -EBADMSG || error == -E2BIG)
        report_gap(discovery, LASTING, "%s is left out: it %s", what, binary_strerror(error));
    else if (error == -EACCES || error == -EPERM || error == -ESTALE)
        report_gap(discovery, LASTING,
                   "some processes could not be inspected, and may be left out; run "
                   "vmtally with sudo");
    else if (error == -EMFILE || error == -ENOMEM || error == -EAGAIN)
        report_gap(discovery, LASTING, "some processes may be left out: %s", strerror(-error));
}

struct scan {
    struct discovery *discovery;
    bool everyone; /* also the processes outside the scope */
    bool report;   /* call the `found` hook */
};

static int scan_process(pid_t pid, void *context)
{
    const struct scan *scan = context;
    struct discovery *discovery = scan->discovery;
    const struct target_hooks *hooks = &discovery->hooks;
    bool in_scope = scope_has(discovery->scope, pid);
    const struct binary *binary;
    uint64_t anchor;
    int err;

    if (!in_scope && !scan->everyone)
        return 0;
    err = binaries_of_process(discovery->binaries, pid, &binary, &anchor);
    if (make_room(discovery, err))
        err = binaries_of_process(discovery->binaries, pid, &binary, &anchor);
    if (err) {
        char what[32];

        snprintf(what, sizeof(what), "process %d", pid);
        /* A COMMAND that is still held is a copy of us, privileges and all. */
        if (in_scope && (discovery->started || !discovery->plan.options->command))
            note_refusal(discovery, what, err);
        return 0;
    }
    err = attach(discovery, binary, pid);
    if (err >= 0 && in_scope && scan->report && hooks->found)
        err = hooks->found(hooks->context, binary, pid, anchor);
    return err < 0 && !discovery->started ? err : 0;
}

static int scan_processes(struct discovery *discovery, bool everyone, bool report)
{
    struct scan scan = {discovery, everyone, report};

    discovery->scan_due = discovery->news ? NEVER : clock_now() + SCAN_PERIOD;
    discovery->scanned = clock_now();
    return proc_visit(scan_process, &scan);
}

/* Any program can end, and its container go, before we look. Few are as large as CPython. */
static void note_unreachable(struct discovery *discovery, const struct news_record *record,
                             const char *path)
{
    bool is_per_process = target_is_pids_alone(discovery->plan.options);

    if (record->kind != NEWS_DATA)
        return;
    news_forget(discovery->news,
                &(struct load_key){record->file, NEWS_DATA, is_per_process ? record->pid : 0});
    if (!discovery->started)
        return;
    report_gap(discovery, PASSING,
               "%s may be an interpreter, and was missed: its file could not be reached", path);
    discovery->scan_due = clock_earlier(discovery->scan_due, clock_now() + SCAN_PERIOD);
}

static void on_load(struct discovery *discovery, const struct news_record *record, const char *path)
{
    const struct binary *binary;
    int err = binaries_of_load(discovery->binaries, record, path, &binary);

    if (make_room(discovery, err))
        err = binaries_of_load(discovery->binaries, record, path, &binary);
    if (err == -ESTALE)
        note_unreachable(discovery, record, path);
    else if (err)
        note_refusal(discovery, path, err);
    else if (attach(discovery, binary, (pid_t)record->pid))
        discovery->scan_due = 0;
}

/* A process that has called exec since is no other than one that was born in the cgroup. */
static void on_joined(struct discovery *discovery, const struct news_record *record)
{
    struct scan scan = {.discovery = discovery};
    struct proc_stat stat;

    if (!proc_stat(proc_living_thread((pid_t)record->pid), &stat) && stat.stack == record->stack)
        scan_process((pid_t)record->pid, &scan);
}

/* The kernel ties a link for one process to its first thread. Any other may end at any time,
 * so from now on the links are for whole files, and the filter alone chooses. */
static void on_headless(struct discovery *discovery, pid_t pid)
{
    if (!discovery->per_process)
        return;
    discovery->per_process = false;
    message_note("the first thread of process %d has exited, so other processes on the same "
                 "interpreter are slowed too",
                 pid);
    if (discovery->started)
        report_gap(discovery, PASSING,
                   "process %d lost its first thread, and a moment was missed while the probes "
                   "were placed again",
                   pid);
    for (unsigned number = 1; number <= BINARIES_LIMIT; number++) {
        const struct binary *binary = binaries_get(discovery->binaries, number);

        if (binary && memchr(discovery->placements[number].attached, true, TARGET_PIDS_LIMIT)) {
            detach(discovery, binary);
            attach(discovery, binary, 0);
        }
    }
}

static void on_news(const struct news_record *record, const char *path, void *context)
{
    struct discovery *discovery = context;

    if (record->kind == NEWS_JOINED)
        on_joined(discovery, record);
    else if (record->kind == NEWS_HEADLESS)
        on_headless(discovery, (pid_t)record->pid);
    else
        on_load(discovery, record, path);
}

int discovery_open(const struct targets_plan *plan, struct scope *scope, struct discovery **opened)
{
    struct discovery *discovery = calloc(1, sizeof(*discovery));
    int err;

    *opened = discovery;
    if (!discovery)
        return message_error(-ENOMEM, "out of memory");
    discovery->plan = *plan;
    discovery->scope = scope;
    discovery->per_process = target_is_pids_alone(plan->options);
    discovery->scan_due = NEVER;
    discovery->sweep_due = plan->options->all ? 0 : NEVER;
    discovery->news = news_open(plan->options, on_news, discovery);
    discovery->binaries = binaries_new(discovery->news);
    if (!discovery->binaries)
        return message_error(-ENOMEM, "out of memory");
    if (discovery->news)
        scope_start(scope, news_filter(discovery->news));
    err = named_find(plan->options, discovery->binaries);
    for (size_t number = 1; number <= binaries_count(discovery->binaries); number++)
        discovery->placements[number].named = true;
    return err;
}

void discovery_close(struct discovery *discovery)
{
    if (!discovery)
        return;
    binaries_free(discovery->binaries);
    news_close(discovery->news);
    strings_clear(&discovery->left_out);
    free(discovery);
}

int discovery_start(struct discovery *discovery, const struct target_hooks *hooks)
{
    const struct target_options *options = discovery->plan.options;
    size_t named = target_is_pids_alone(options) ? 0 : binaries_count(discovery->binaries);
    int err = 0;

    discovery->hooks = *hooks;
    for (size_t i = 0; discovery->per_process && i < options->pid_count; i++) {
        if (proc_is_headless(options->pids[i]))
            on_headless(discovery, options->pids[i]);
    }
    for (unsigned number = 1; err >= 0 && number <= named; number++)
        err = attach(discovery, binaries_get(discovery->binaries, number), 0);
    if (err >= 0)
        err = scan_processes(discovery, options->command && !discovery->plan.costly, false);
    if (!err && discovery->news)
        news_read(discovery->news);
    /* Only now, so that a process that started while we attached is not passed over. */
    if (!err && !options->command)
        err = scan_processes(discovery, false, true);
    if (!err && !discovery->news)
        report_gap(discovery, LASTING,
                   "this kernel does not tell of new mappings, so an unknown interpreter may be "
                   "left out; run `vmtally doctor`");
    discovery->started = true;
    return err;
}

int discovery_news_fd(const struct discovery *discovery)
{
    return discovery->news ? news_fd(discovery->news) : -1;
}

int discovery_rewrites_fd(const struct discovery *discovery)
{
    return binaries_rewrites_fd(discovery->binaries);
}

uint64_t discovery_due(const struct discovery *discovery)
{
    return clock_earlier(discovery->scan_due, discovery->sweep_due);
}

void discovery_update(struct discovery *discovery)
{
    const struct binary *binary;

    /* The kernel would go on placing the old probes, at offsets that now mean something else. */
    while ((binary = binaries_take_rewritten(discovery->binaries)))
        let_go(discovery, binary);
    if (discovery->news && !news_read(discovery->news)) {
        report_gap(discovery, PASSING,
                   "the collector fell behind the programs being started, so an interpreter that "
                   "it did not know may have been missed");
        discovery->scan_due = clock_earlier(discovery->scan_due, discovery->scanned + SCAN_PERIOD);
    }
    if (clock_now() >= discovery->scan_due)
        scan_processes(discovery, false, true);
    if (clock_now() >= discovery->sweep_due)
        sweep(discovery);
}

void discovery_scan_soon(struct discovery *discovery)
{
    discovery->scan_due = 0;
}

const struct strings *discovery_left_out(const struct discovery *discovery)
{
    return &discovery->left_out;
}

void discovery_repeat(struct discovery *discovery, pid_t pid)
{
    if (!discovery->per_process)
        return;
    for (unsigned number = 1; number <= BINARIES_LIMIT; number++)
        *attached(discovery, number, pid) = false;
    report_gap(discovery, PASSING,
               "process %d called exec from a thread, so what came next was missed", pid);
    discovery_scan_soon(discovery);
}

const struct binaries *discovery_binaries(const struct discovery *discovery)
{
    return discovery->binaries;
}
