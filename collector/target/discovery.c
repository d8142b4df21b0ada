#include "target/discovery.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/memory.h"
#include "base/message.h"
#include "target/missed.h"
#include "target/named.h"
#include "target/placer.h"

#define POLL_PERIOD (50 * MILLISECOND)
#define SCAN_PERIOD SECOND
#define SWEEP_PERIOD (2 * SECOND)
#define FIRST_SCANS 16

struct discovery {
    struct targets_plan plan;
    const struct scope *scope;
    struct monitor *monitor; /* NULL if the kernel gives none */
    struct binaries *binaries;
    struct placer placer;
    struct missed *missed;
    uint64_t scanned;
    uint64_t scan_due;
    uint64_t sweep_due;
};

/* Most processes are simply not ours. Some may be, and we cannot count them. */
static void note_refusal(struct discovery *discovery, const char *what, int error)
{
    if (error == -EPROTO || error == -EBADMSG || error == -E2BIG)
        placer_report_gap(&discovery->placer, LASTING, PROBLEM_LEFT_OUT, "%s is left out: it %s",
                          what, binary_strerror(error));
    else if (error == -EACCES || error == -EPERM || error == -ESTALE)
        placer_report_gap(&discovery->placer, LASTING, PROBLEM_NO_PRIVILEGE,
                          "some processes could not be inspected, and may be left out; run "
                          "vmtally with sudo");
    else if (error == -EMFILE || error == -ENOMEM || error == -EAGAIN)
        placer_report_gap(&discovery->placer, LASTING, PROBLEM_MAYBE_LEFT_OUT,
                          "some processes may be left out: %s", strerror(-error));
}

/* A process goes on running a file that an overlay has since copied up, and nothing can open
 * that one any more. The flush probe is always placed, so its code must differ from the file's. */
static void check_probed(struct discovery *discovery, const struct binary *binary, pid_t pid,
                         uint64_t anchor)
{
    uint64_t offset = binary->flush->offset;
    uint32_t stored, running;

    if (pread(binary->fd, &stored, sizeof(stored), (off_t)offset) == sizeof(stored) &&
        !proc_read_memory(pid, anchor - binary->anchor + offset, &running, sizeof(running)) &&
        running == stored)
        placer_report_gap(&discovery->placer, LASTING, PROBLEM_LEFT_OUT,
                          "process %d is left out: the probes in %s do not reach it; restart it",
                          pid, binary->path);
}

struct scan {
    struct discovery *discovery;
    bool everyone; /* also the processes outside the scope */
    bool report;   /* call the `found` hook */
    uint8_t *seen; /* if not NULL, a bit for each PID, so that it is scanned only once */
    int error;     /* that ends the run, and has been reported */
};

static void on_agent_gap(void *context, enum extent extent, enum problem_code code, const char *why)
{
    struct discovery *discovery = context;

    placer_report_gap(&discovery->placer, extent, code, "%s", why);
}

/* The probes come first, so the agent counts from the moment that it is loaded. */
static int give_agent(struct placer *placer, pid_t pid)
{
    bool strict = target_is_strict(placer->options);
    const struct binary *binary;
    struct loading loading;
    int err = agents_prepare(placer->agents, pid, strict, &loading);

    if (err <= 0)
        return err;
    err = binaries_of_file(placer->binaries, loading.delivery.library_fd, loading.delivery.library,
                           &binary);
    if (err)
        return message_error(err, "%s %s", loading.delivery.library, binary_strerror(err));
    placer->placements[binary->number].named = true;
    err = placer_attach(placer, binary, pid);
    if (err >= 0)
        err = agents_load(placer->agents, &loading, strict);
    return err > 0 ? placer->hooks.found(placer->hooks.context, binary, pid, 0) : err;
}

static bool is_repeat(struct scan *scan, pid_t pid)
{
    bool repeat = scan->seen && scan->seen[pid / 8] >> pid % 8 & 1;

    if (scan->seen)
        scan->seen[pid / 8] |= 1U << pid % 8;
    return repeat;
}

static int scan_process(pid_t pid, void *context)
{
    struct scan *scan = context;
    struct discovery *discovery = scan->discovery;
    const struct target_hooks *hooks = &discovery->placer.hooks;
    bool in_scope = scope_has(discovery->scope, pid);
    const struct binary *binary;
    uint64_t anchor;
    int err;

    if ((!in_scope && !scan->everyone) || is_repeat(scan, pid))
        return 0;
    err = binaries_of_process(discovery->binaries, pid, &binary, &anchor);
    if (err == -E2BIG && placer_make_room(&discovery->placer))
        err = binaries_of_process(discovery->binaries, pid, &binary, &anchor);
    if (err == -ENODATA && in_scope && scan->report && !discovery->placer.started &&
        discovery->plan.options->pid_count)
        return scan->error = give_agent(&discovery->placer, pid);
    if ((err == -ENODATA || err == -ENOEXEC) && in_scope && scan->report &&
        !discovery->plan.options->command)
        missed_note_process(discovery->missed, pid, err == -ENODATA);
    if (err) {
        char what[32];

        snprintf(what, sizeof(what), "process %d", pid);
        /* A COMMAND that is still held is a copy of us, privileges and all. */
        if (in_scope && (discovery->placer.started || !discovery->plan.options->command))
            note_refusal(discovery, what, err);
        return 0;
    }
    err = placer_attach(&discovery->placer, binary, pid);
    if (err >= 0 && in_scope && scan->report) {
        check_probed(discovery, binary, pid, anchor);
        err = hooks->found(hooks->context, binary, pid, anchor);
        if (!err)
            err = agents_wake(discovery->placer.agents, binary, pid,
                              target_is_strict(discovery->plan.options) &&
                                  !discovery->placer.started);
    }
    scan->error = err < 0 && !discovery->placer.started ? err : 0;
    return scan->error;
}

static int scan_processes(struct scan scan)
{
    struct discovery *discovery = scan.discovery;
    int err;

    discovery->scan_due = discovery->monitor ? NEVER : clock_now() + SCAN_PERIOD;
    discovery->scanned = clock_now();
    err = proc_visit(scan_process, &scan);
    if (err && !scan.error)
        placer_report_gap(&discovery->placer, LASTING, PROBLEM_MAYBE_LEFT_OUT,
                          "some processes may be left out: cannot list /proc: %s", strerror(-err));
    return scan.error;
}

/* A child that a stock Python forks after /proc is listed, and before it is asked to count,
 * inherits no request and is not reported by the monitor. So we look again until nobody new has had
 * to be asked. */
static int scan_running(struct discovery *discovery)
{
    const struct agents *agents = discovery->placer.agents;
    uint8_t *seen = memory_alloc(FILTER_PID_LIMIT / 8, 1);
    int err = 0, scans = 0;
    bool settled = false;

    while (!err && !settled && scans++ < FIRST_SCANS) {
        size_t asked = agents_asked(agents);

        err = scan_processes((struct scan){discovery, .report = true, .seen = seen});
        settled = agents_asked(agents) == asked;
    }
    if (!err && !settled)
        placer_report_gap(
            &discovery->placer, LASTING, PROBLEM_MAYBE_LEFT_OUT,
            "some processes may be left out: they forked faster than they were woken");
    free(seen);
    return err;
}

/* Any program can end, and its container go, before we look. Few are as large as CPython. */
static void note_unreachable(struct discovery *discovery, const struct monitor_record *record,
                             const char *path)
{
    if (record->kind != MONITOR_DATA || !discovery->placer.started)
        return;
    placer_report_gap(&discovery->placer, PASSING, PROBLEM_MAYBE_LEFT_OUT,
                      "%s may be an interpreter, and was missed: its file could not be reached",
                      path);
    discovery->scan_due = clock_earlier(discovery->scan_due, clock_now() + SCAN_PERIOD);
}

/* An old Python may have too little data to be told of for each process. */
static void note_stock(struct discovery *discovery, const struct monitor_record *record,
                       const char *path)
{
    const struct python *python = missed_note_load(discovery->missed, record, path);

    if (python && python_takes_agent(python))
        agents_note_stock(discovery->placer.agents);
    else if (python)
        monitor_forget(discovery->monitor, &(struct load_key){record->file, .kind = MONITOR_CODE});
}

static void on_load(struct discovery *discovery, const struct monitor_record *record,
                    const char *path)
{
    const struct binary *binary;
    int err = binaries_of_load(discovery->binaries, record, path, &binary);

    if (err == -E2BIG && placer_make_room(&discovery->placer))
        err = binaries_of_load(discovery->binaries, record, path, &binary);
    if (path_is_agent(path) || (discovery->placer.started && (err == -ENOEXEC || err == -ENODATA)))
        note_stock(discovery, record, path);
    if (err == -ESTALE)
        note_unreachable(discovery, record, path);
    else if (err)
        note_refusal(discovery, path, err);
    else if (placer_attach(&discovery->placer, binary, (pid_t)record->pid))
        discovery_scan_soon(discovery);
}

/* A process that has called exec since is no other than one that was born in the cgroup. */
static void on_joined(struct discovery *discovery, const struct monitor_record *record)
{
    struct scan scan = {.discovery = discovery, .report = true};
    struct proc_stat stat;

    if (!proc_stat(proc_living_thread((pid_t)record->pid), &stat) && stat.stack == record->stack)
        scan_process((pid_t)record->pid, &scan);
}

static void on_monitor(const struct monitor_record *record, const char *path, void *context)
{
    struct discovery *discovery = context;

    switch (record->kind) {
    case MONITOR_JOINED:
        on_joined(discovery, record);
        break;
    case MONITOR_LEADER_EXITED:
        placer_thread_exited(&discovery->placer, (pid_t)record->pid);
        break;
    case MONITOR_REPLACED:
        placer_thread_replaced(&discovery->placer, (pid_t)record->pid);
        discovery_scan_soon(discovery);
        break;
    default:
        on_load(discovery, record, path);
    }
}

static void read_monitor(void *context)
{
    struct discovery *discovery = context;

    if (!discovery->monitor || monitor_read(discovery->monitor))
        return;
    placer_report_gap(
        &discovery->placer, PASSING, PROBLEM_FELL_BEHIND,
        "the collector fell behind the programs being started, so an interpreter that "
        "it did not know may have been missed");
    discovery->scan_due = clock_earlier(discovery->scan_due, discovery->scanned + SCAN_PERIOD);
}

int discovery_open(const struct targets_plan *plan, struct scope *scope, struct discovery **opened)
{
    const struct target_options *options = plan->options;
    const struct agent_targets targets = {options->command ? options->command[0] : NULL,
                                          options->pids, options->pid_count,
                                          target_is_pids_alone(options)};
    struct discovery *discovery = memory_alloc(1, sizeof(*discovery));
    int err;

    *opened = discovery;
    discovery->plan = *plan;
    discovery->scope = scope;
    discovery->scan_due = NEVER;
    discovery->sweep_due = plan->options->all && !plan->is_probeless ? 0 : NEVER;
    discovery->monitor =
        plan->without_bpf ? NULL : monitor_open(plan->options, on_monitor, discovery);
    discovery->binaries = binaries_new(discovery->monitor);
    discovery->placer.agents = agents_new(&targets, on_agent_gap, discovery);
    discovery->missed = missed_new(&(struct missed_plan){
        options->command, options->all ? scope : NULL, on_agent_gap, read_monitor, discovery});
    /* The monitor, whose filter stays empty, then only remembers the names of cgroups. */
    if (plan->is_probeless)
        return (plan->without_bpf ? named_check_readable(options) : 0)
                   ?: named_check_python(options);
    discovery->placer.options = plan->options;
    discovery->placer.binaries = discovery->binaries;
    discovery->placer.per_process = target_is_pids_alone(plan->options);
    err = discovery->monitor ? scope_start(scope, monitor_filter(discovery->monitor)) : 0;
    if (!err)
        err = named_find(plan->options, discovery->binaries);
    for (size_t number = 1; number <= binaries_count(discovery->binaries); number++)
        discovery->placer.placements[number].named = true;
    return err;
}

void discovery_close(struct discovery *discovery)
{
    if (!discovery)
        return;
    agents_finish(discovery->placer.agents);
    missed_free(discovery->missed);
    binaries_free(discovery->binaries);
    monitor_close(discovery->monitor);
    free(discovery);
}

int discovery_start(struct discovery *discovery, const struct target_hooks *hooks)
{
    const struct target_options *options = discovery->plan.options;
    size_t named = target_is_pids_alone(options) ? 0 : binaries_count(discovery->binaries);
    int err = 0;

    discovery->placer.hooks = *hooks;
    for (size_t i = 0; discovery->placer.per_process && i < options->pid_count; i++) {
        if (proc_is_headless(options->pids[i]))
            placer_thread_exited(&discovery->placer, options->pids[i]);
    }
    for (unsigned number = 1; err >= 0 && number <= named; number++)
        err = placer_attach(&discovery->placer, binaries_get(discovery->binaries, number), 0);
    if (err >= 0)
        err = scan_processes(
            (struct scan){discovery, .everyone = options->command && !discovery->plan.costly});
    if (!err && discovery->monitor)
        monitor_read(discovery->monitor);
    /* Only now, so that a process that started while we attached is not passed over. */
    if (!err && !options->command)
        err = scan_running(discovery);
    if (!err && !discovery->monitor)
        placer_report_gap(
            &discovery->placer, LASTING, PROBLEM_MAYBE_LEFT_OUT,
            "BPF does not tell of new mappings here, so an unknown interpreter may be "
            "left out; run `vmtally doctor`");
    discovery->placer.started = true;
    return err;
}

int discovery_monitor_fd(const struct discovery *discovery)
{
    return discovery->monitor ? monitor_fd(discovery->monitor) : -1;
}

int discovery_rewrites_fd(const struct discovery *discovery)
{
    return binaries_rewrites_fd(discovery->binaries);
}

uint64_t discovery_due(const struct discovery *discovery)
{
    bool polls = discovery->binaries && binaries_need_polling(discovery->binaries);

    return clock_earlier(clock_earlier(discovery->scan_due, discovery->sweep_due),
                         polls ? clock_now() + POLL_PERIOD : NEVER);
}

void discovery_update(struct discovery *discovery, bool last)
{
    const struct binary *binary;

    /* The kernel would go on placing the old probes, at offsets that now mean something else. */
    while ((binary = binaries_take_rewritten(discovery->binaries))) {
        placer_let_go(&discovery->placer, binary);
        discovery_scan_soon(discovery);
    }
    read_monitor(discovery);
    if (clock_now() >= discovery->scan_due)
        scan_processes((struct scan){discovery, .report = true});
    if (clock_now() >= discovery->sweep_due && placer_sweep(&discovery->placer))
        discovery->sweep_due = clock_now() + SWEEP_PERIOD;
    (last ? missed_settle : missed_update)(discovery->missed);
    agents_update(discovery->placer.agents, last);
}

void discovery_settle(struct discovery *discovery)
{
    missed_settle(discovery->missed);
}

void discovery_scan_soon(struct discovery *discovery)
{
    discovery->scan_due = 0;
}

const struct monitor *discovery_monitor(const struct discovery *discovery)
{
    return discovery->monitor;
}

const struct binaries *discovery_binaries(const struct discovery *discovery)
{
    return discovery->binaries;
}
