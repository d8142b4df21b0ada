#include "target/discovery.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/message.h"
#include "target/loads.h"

#define SCAN_PERIOD SECOND
#define LEFT_OUT_LIMIT 8

struct discovery {
    struct targets_plan plan;
    const struct scope *scope;
    struct target_hooks hooks;
    struct binaries *binaries;
    struct loads *loads;
    size_t named; /* the binaries up to this number come from the options */
    struct strings left_out;
    bool started;
    bool scan_due;
    uint64_t scanned;

    /* By named process, for -p alone, and by binary. Otherwise only the first row is used. */
    bool attached[TARGET_PIDS_LIMIT][BINARIES_LIMIT + 1];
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

    while (pid && index + 1 < options->pid_count && options->pids[index] != pid)
        index++;
    return &discovery->attached[index][binary];
}

/* Anyone can run a file that the kernel refuses, so only the user's own can fail the run. */
static bool is_named(const struct discovery *discovery, const struct binary *binary)
{
    return binary->number <= discovery->named;
}

/* Returns 1 if the file was attached now, 0 if it had been, or an error. */
static int attach(struct discovery *discovery, const struct binary *binary, pid_t pid)
{
    const struct target_options *options = discovery->plan.options;
    int err;

    if (!target_is_pids_alone(options))
        pid = 0;
    if (*attached(discovery, binary->number, pid))
        return 0;
    *attached(discovery, binary->number, pid) = true;
    if (options->verbose)
        message_note("attaching to %s", binary->path);
    err = discovery->hooks.attach(discovery->hooks.context, binary, pid);
    if (err && err != -ESRCH && !discovery->started && is_named(discovery, binary))
        return err;
    /* A bystander's file, which matters only if the command comes to run it. */
    if (err && options->command && !discovery->started)
        *attached(discovery, binary->number, pid) = false;
    else if (err && err != -ESRCH)
        report_gap(discovery, LASTING, "%s is left out: its probes could not be placed",
                   binary->path);
    else if (discovery->started && pid)
        report_gap(discovery, PASSING, "process %d went on to run %s, whose start was missed", pid,
                   binary->path);
    else if (discovery->started)
        report_gap(discovery, PASSING,
                   "%s was not known when the run began, so its start was missed; name it with "
                   "--python",
                   binary->path);
    return 1;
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
    else if (error == -EMFILE || error == -ENOMEM)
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

    discovery->scan_due = false;
    discovery->scanned = clock_now();
    return proc_visit(scan_process, &scan);
}

/* A process's cgroup costs more to look up than a file, and most files settle the matter. */
static bool on_load(pid_t pid, const struct mapping *mapping, void *context)
{
    struct discovery *discovery = context;
    const struct target_options *options = discovery->plan.options;
    const struct binary *binary;
    int err;

    if (!options->cgroup && !scope_has(discovery->scope, pid))
        return false;
    err = binaries_of_mapping(discovery->binaries, pid, mapping, &binary);
    if (err == -ENOEXEC || err == -ENODATA)
        return true;
    if (!scope_has(discovery->scope, pid))
        return false;
    if (!err && attach(discovery, binary, pid))
        scan_processes(discovery, false, true);
    else if (err == -EPROTO || err == -EBADMSG || err == -E2BIG)
        note_refusal(discovery, mapping->path, err);
    return !err && !target_is_pids_alone(options);
}

static int find_named_processes(struct discovery *discovery)
{
    const struct target_options *options = discovery->plan.options;

    for (size_t i = 0; i < options->pid_count; i++) {
        const struct binary *binary;
        uint64_t anchor;
        int err = binaries_of_process(discovery->binaries, options->pids[i], &binary, &anchor);

        /* With --children it may be a shell or a supervisor. */
        if (err && !(options->children && (err == -ENOEXEC || err == -ENODATA)))
            return binaries_explain(options->pids[i], err);
    }
    return 0;
}

static int find_named_files(struct discovery *discovery)
{
    const struct target_options *options = discovery->plan.options;
    const struct binary *binary;
    int err;

    for (size_t i = 0; i < options->python_count; i++) {
        err = binaries_of_program(discovery->binaries, options->pythons[i], &binary);
        if (err)
            return message_error(err, "%s %s", options->pythons[i], binary_strerror(err));
    }
    /* A COMMAND that is no probed interpreter may well start one. */
    if (options->command) {
        err = binaries_of_program(discovery->binaries, options->command[0], &binary);
        if (err == -EPROTO || err == -EBADMSG)
            return message_error(err, "%s %s", options->command[0], binary_strerror(err));
    }
    binaries_bundled(discovery->binaries, &binary);
    return 0;
}

int discovery_open(const struct targets_plan *plan, struct discovery **opened)
{
    struct discovery *discovery = calloc(1, sizeof(*discovery));
    int err;

    *opened = discovery;
    if (!discovery || !(discovery->binaries = binaries_new()))
        return message_error(-ENOMEM, "out of memory");
    discovery->plan = *plan;
    err = find_named_processes(discovery);
    return err || target_is_pids_alone(plan->options) ? err : find_named_files(discovery);
}

void discovery_close(struct discovery *discovery)
{
    if (!discovery)
        return;
    loads_close(discovery->loads);
    binaries_free(discovery->binaries);
    strings_clear(&discovery->left_out);
    free(discovery);
}

int discovery_start(struct discovery *discovery, const struct scope *scope,
                    const struct target_hooks *hooks)
{
    const struct target_options *options = discovery->plan.options;
    size_t named = target_is_pids_alone(options) ? 0 : binaries_count(discovery->binaries);
    int err = 0;

    discovery->scope = scope;
    discovery->hooks = *hooks;
    discovery->named = binaries_count(discovery->binaries);
    for (unsigned number = 1; err >= 0 && number <= named; number++)
        err = attach(discovery, binaries_get(discovery->binaries, number), 0);
    if (err >= 0)
        err = scan_processes(discovery, options->command && !discovery->plan.costly, false);
    discovery->loads = loads_open(on_load, discovery);
    /* Only now, so that a process that started while we attached is not passed over. */
    if (!err && !options->command)
        err = scan_processes(discovery, false, true);
    if (!err && !discovery->loads)
        message_note(
            "perf events are refused here, so new interpreters are looked for only once a second");
    discovery->started = true;
    return err;
}

int discovery_fd(const struct discovery *discovery)
{
    return discovery->loads && !discovery->scan_due ? loads_fd(discovery->loads) : -1;
}

void discovery_update(struct discovery *discovery)
{
    bool lost = discovery->loads && !loads_read(discovery->loads);

    if (lost && !target_is_pids_alone(discovery->plan.options))
        report_gap(discovery, PASSING,
                   "the collector fell behind the programs being started, so an interpreter that "
                   "it did not know may have been missed");
    if (lost || !discovery->loads)
        discovery->scan_due = true;
    if (discovery->scan_due && clock_now() - discovery->scanned >= SCAN_PERIOD)
        scan_processes(discovery, false, true);
}

void discovery_scan_soon(struct discovery *discovery)
{
    discovery->scan_due = true;
    discovery->scanned = 0;
}

/* The kernel would go on placing the old probes, at offsets that now mean something else. */
void discovery_drop_rewritten(struct discovery *discovery)
{
    const struct binary *binary;

    while ((binary = binaries_take_rewritten(discovery->binaries))) {
        discovery->hooks.detach(discovery->hooks.context, binary);
        if (discovery->loads)
            loads_unsettle(discovery->loads);
    }
}

const struct strings *discovery_left_out(const struct discovery *discovery)
{
    return &discovery->left_out;
}

void discovery_repeat(struct discovery *discovery, pid_t pid)
{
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
