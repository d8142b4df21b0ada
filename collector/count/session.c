#include "count/session.h"

#include <errno.h>
#include <malloc.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <unistd.h>

#include <vmtally/protocol.h>

#include "agent/survey.h"
#include "base/clock.h"
#include "base/message.h"
#include "count/ledger.h"
#include "count/plan.h"
#include "sample/sampler.h"

#define REPAIRS_LIMIT 64
#define PRIORITY (-10)
#define KEPT_HEAP (4 << 20)

struct session {
    const struct session_options *options;
    struct request ours; /* what we would ask of an interpreter of this release */
    struct targets *targets;
    struct kernel *kernel;   /* NULL if time is all that is selected */
    struct sampler *sampler; /* NULL if it is not selected */
    struct ledger ledger;
    unsigned repairs;
    bool stopped;
    uint64_t taken_ns; /* when the next result's time began */
    time_t taken_at;
};

const char *session_default_set(const struct target_options *target)
{
    return target->command ? "events,rare" : "rare,exceptions,gc";
}

static uint32_t mark_wants(const struct session *session)
{
    return vmt_wants_mask(&session->ours.asked) & VMT_MARK_ALL_WANTS;
}

static const struct request *request_of(struct session *session, const struct binary *binary)
{
    return &interpreters_get(&session->ledger.interpreters, binary)->request;
}

/* Flush comes last, so that any process that announces itself has seen all our wants. */
static int attach_batch(struct session *session, const struct binary *binary, pid_t pid)
{
    const struct request *request = request_of(session, binary);
    uint64_t selector = COOKIE(binary->number, ROLE_SELECTOR);
    int follow = targets_follow(session->targets);
    struct probe_list list = {.binary = binary};
    int err = follow < 0 ? probe_list_add_selectors(&list, request->asked, selector)
                         : probe_list_add_follow(&list, follow, mark_wants(session), request->asked,
                                                 selector);

    kernel_copy_parts(session->kernel, request->parts);
    if (!err)
        err =
            probe_list_add(&list, VMT_BATCH_PROVIDER, "flush", COOKIE(binary->number, ROLE_FLUSH));
    return err ? err : kernel_attach_batch(session->kernel, &list, pid);
}

static int on_attach(void *context, const struct binary *binary, pid_t pid)
{
    struct session *session = context;
    struct probe_list list = {.binary = binary};
    int err = attach_batch(session, binary, pid);

    for (enum vmt_probe probe = 0; !err && probe < VMT_COUNTED_PROBES; probe++) {
        if (request_of(session, binary)->probes & 1U << probe)
            err = probe_list_add_probe(&list, probe, COOKIE(binary->number, probe));
    }
    return err || !list.count ? err : kernel_attach_hits(session->kernel, &list, pid);
}

static void on_detach(void *context, const struct binary *binary)
{
    struct session *session = context;

    kernel_detach(session->kernel, binary);
}

static bool on_release(void *context, const struct binary *binary)
{
    struct session *session = context;
    struct ledger *ledger = &session->ledger;

    kernel_deliver_notices(session->kernel);
    return !processes_use(&ledger->processes, binary) &&
           !interpreters_remove(&ledger->interpreters, binary, ledger->result);
}

static int on_found(void *context, const struct binary *binary, pid_t pid, uint64_t anchor)
{
    struct session *session = context;
    int err = ledger_register(&session->ledger, binary, pid, anchor);

    if (err == -EPERM && !session->ledger.counting && !session->options->target->all)
        return binaries_explain(pid, err);
    if (err == -E2BIG)
        session->ledger.gaps.drops.watches++;
    else if (err)
        gaps_add(&session->ledger.gaps, err == -EPERM ? GAP_UNREADABLE : GAP_LOST_TOTALS, pid);
    return 0;
}

static void on_gap(void *context, const char *why)
{
    struct session *session = context;

    gaps_add_other(&session->ledger.gaps, why);
}

/* The VM reads its mark only as it starts, so selectors do the work
 * here. The mark is for the programs that this process goes on to start. */
static void repair_mark(struct session *session, const struct notice *notice)
{
    struct probe_list list = {.binary =
                                  binaries_get(session->ledger.binaries, notice->watch.binary)};
    pid_t pid = (pid_t)notice->pid;

    if (!targets_mark_again(session->targets, pid))
        return;
    gaps_add(&session->ledger.gaps, GAP_LOST_MARK, pid);
    if (!list.binary || session->stopped || session->repairs == REPAIRS_LIMIT ||
        probe_list_add_selectors(&list, request_of(session, list.binary)->asked,
                                 COOKIE(0, ROLE_SELECTOR)))
        return;
    if (!kernel_attach_batch(session->kernel, &list, pid))
        session->repairs++;
    /* The agent must be woken to see them. */
    if (path_is_agent(list.binary->path))
        targets_scan_again(session->targets);
}

static void on_notice(void *context, const struct notice *notice)
{
    struct session *session = context;
    struct ledger *ledger = &session->ledger;

    ledger_notice(ledger, notice);
    if (notice->kind == NOTICE_ANNOUNCED && ledger_is_lacking(ledger, notice))
        repair_mark(session, notice);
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

static size_t size_buffer(struct session *session)
{
    const struct session_options *options = session->options;
    uint32_t parts = session->ours.parts;

    if (options->buffer_mb)
        return (size_t)options->buffer_mb << 20;
    for (unsigned number = 1; number <= BINARIES_LIMIT; number++) {
        const struct binary *binary = binaries_get(session->ledger.binaries, number);

        parts |= binary ? request_of(session, binary)->parts : 0;
    }
    return plan_buffer(parts,
                       target_is_pids_alone(options->target) ? options->target->pid_count : 0);
}

static int open_parts(struct session *session)
{
    const struct session_options *options = session->options;
    const struct targets_plan targets = {
        .options = options->target,
        .is_probeless = !vmt_selection_counts(options->selection),
        .marks = vmt_selection_counts(options->selection),
        .mark_wants = mark_wants(session),
        .costly = options->per_event,
    };
    struct kernel_plan kernel = {
        .per_process = target_is_pids_alone(options->target),
        .per_event = options->per_event,
        .notice = on_notice,
        .context = session,
    };
    struct ledger *ledger = &session->ledger;
    int err = targets_open(&targets, &session->targets);

    if (err)
        return err;
    ledger->binaries = targets_binaries(session->targets);
    ledger->processes.targets = session->targets;
    kernel.buffer_bytes = size_buffer(session);
    if (vmt_selection_samples(options->selection, NULL))
        err = sampler_open(&(struct sampler_plan){session->targets, options->selection, options->by,
                                                  options->rate ?: SAMPLER_RATE},
                           &session->sampler);
    if (!err && !targets.is_probeless)
        err = kernel_open(&kernel, &session->kernel);
    if (err)
        return err;
    ledger->kernel = session->kernel;
    ledger->result = result_new();
    return ledger->result ? 0 : message_error(-ENOMEM, "out of memory");
}

static void plan(struct session *session)
{
    const struct session_options *options = session->options;
    struct ledger *ledger = &session->ledger;

    ledger->decoding = (struct decode_options){options->selection, options->by, options->regions,
                                               options->per_event};
    ledger->interpreters.options = &ledger->decoding;
    ledger->processes.by = options->by;
    session->ours = plan_request(&ledger->decoding, &vmt_builtin_layout);
    ledger->needs_blocks = session->ours.needs_blocks || !options->per_event;
}

int session_start(const struct session_options *options, struct session **started)
{
    struct session *session = calloc(1, sizeof(*session));
    const struct target_hooks hooks = {.attach = on_attach,
                                       .detach = on_detach,
                                       .release = on_release,
                                       .found = on_found,
                                       .gap = on_gap,
                                       .context = session};
    int err;

    *started = session;
    if (!session)
        return message_error(-ENOMEM, "out of memory");
    session->options = options;
    plan(session);
    err = open_parts(session);
    if (!err && session->kernel)
        err = targets_start(session->targets, kernel_filter(session->kernel), &hooks);
    if (err)
        return err;
    prepare_to_keep_up();
    if (session->kernel)
        ledger_begin(&session->ledger);
    sampler_switch(session->sampler, true);
    session->taken_ns = clock_now();
    session->taken_at = time(NULL);
    return targets_release(session->targets, "counting");
}

enum wait_result session_wait(struct session *session, int input_fd, int timeout_ms)
{
    int notices = session->kernel ? kernel_notices_fd(session->kernel) : -1;
    enum wait_result outcome = targets_wait(session->targets, notices, input_fd, timeout_ms);

    session->stopped = outcome == WAIT_STOPPED;
    sampler_switch(session->sampler, !session->stopped);
    sampler_read(session->sampler, session->ledger.result);
    if (!session->kernel)
        return outcome;
    if (session->stopped)
        kernel_end(session->kernel);
    kernel_deliver_notices(session->kernel);
    return outcome;
}

static int show_zero(const struct vmt_counter *counter, void *context)
{
    const struct ledger *ledger = context;

    if (!vmt_selection_has(ledger->decoding.selection, counter->name) ||
        strings_has(&ledger->result->unavailable, counter->name))
        return 0;
    return result_add(ledger->result, counter->name, 0);
}

static int describe(struct session *session, struct result *result)
{
    static const struct vmt_reading nothing = {.zeros = VMT_EVENT_ZEROS};
    const struct session_options *options = session->options;
    struct ledger *ledger = &session->ledger;
    uint32_t wants = vmt_wants_mask(&session->ours.asked) | vmt_wants_mask(&session->ours.selected);
    char host[HOST_NAME_MAX + 1] = "";
    int err = interpreters_describe(&ledger->interpreters, result);

    if (!err)
        err = vmt_counters_visit(&vmt_builtin_layout, &nothing, show_zero, ledger);
    result->by |= options->by;
    result->processes = ledger->ended + HASH_COUNT(ledger->processes.table);
    gethostname(host, sizeof(host) - 1);
    if (!err)
        err = strings_insert(&result->hosts, host);
    if (!err)
        err = result_select(result, options->selection);
    for (char **word = options->target->command; !err && word && *word; word++)
        err = result->command.count < STRINGS_LIMIT ? strings_append(&result->command, *word) : 0;
    if (!err)
        err = sampler_conclude(session->sampler, result);
    return err ? err : gaps_report(&ledger->gaps, wants, result);
}

static void read_ledger(struct session *session)
{
    const struct strings *left_out = targets_left_out(session->targets);
    struct ledger *ledger = &session->ledger;

    ledger_read(ledger, session->stopped);
    for (size_t i = 0; i < left_out->count; i++)
        gaps_add_other(&ledger->gaps, left_out->items[i]);
    /* A process announces its block only once. */
    if (ledger->gaps.drops.notices)
        targets_scan_again(session->targets);
}

void session_guard(struct session *session, bool on)
{
    targets_guard(session->targets, on);
}

int session_take(struct session *session, struct result **result)
{
    struct ledger *ledger = &session->ledger;
    struct result *next = result_new();
    uint64_t now = clock_now();
    int err = next ? 0 : -ENOMEM;

    *result = NULL;
    if (!err && session->kernel)
        read_ledger(session);
    if (!err)
        err = describe(session, ledger->result);
    if (err) {
        result_free(next);
        return message_error(err, "cannot make the result: %s", result_strerror(err));
    }
    *result = ledger->result;
    (*result)->nanoseconds = now - session->taken_ns;
    (*result)->started = session->taken_at;
    session->taken_ns = now;
    session->taken_at = time(NULL);
    ledger->result = next;
    ledger->ended = 0;
    gaps_clear(&ledger->gaps);
    return 0;
}

uint64_t session_processes(const struct session *session)
{
    return MAX(session->ledger.processes.admitted, sampler_processes(session->sampler));
}

uint64_t session_running(const struct session *session)
{
    return MAX(HASH_COUNT(session->ledger.processes.table), sampler_running(session->sampler));
}

int session_check_not_empty(const struct session *session)
{
    const struct strings *missed = &session->ledger.gaps.others;

    if (!session->kernel)
        return sampler_check_not_empty(session->sampler);
    if (session->ledger.processes.admitted)
        return 0;
    if (missed->count)
        return message_error(-ESRCH, "nothing was counted: %s", missed->items[0]);
    return targets_explain_none(session->targets);
}

int session_stop(struct session *session, const struct target_options *target, int error)
{
    struct targets *targets = session ? session->targets : NULL;

    if (session) {
        sampler_close(session->sampler);
        kernel_close(session->kernel);
        ledger_release(&session->ledger);
        free(session);
    }
    return targets_finish(targets, target, error);
}
