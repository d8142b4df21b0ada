#include "count/session.h"

#include <errno.h>
#include <malloc.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <unistd.h>

#include <vmtally/sampled.h>

#include "attach/loader.h"
#include "base/clock.h"
#include "base/memory.h"
#include "base/message.h"
#include "count/handover.h"
#include "count/probing.h"
#include "count/unavailable.h"
#include "sample/sampler.h"

#define PRIORITY (-10)
#define KEPT_HEAP (4 << 20)

struct session {
    const struct session_options *options;
    struct request ours; /* what we would ask of an interpreter of this release */
    struct targets *targets;
    bool counts; /* false if time is all that is selected */
    /* A session that counts has one of these two. */
    struct probing *probing;
    struct handover *handover;
    struct sampler *sampler; /* NULL unless time is selected, and there is BPF */
    struct ledger ledger;
    bool stopped;
    uint64_t taken_ns; /* when the next result's time began */
    time_t taken_at;
};

const char *session_default_set(const struct target_options *target)
{
    return target->command ? "events,rare" : "rare,exceptions,gc";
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

static void plan(struct session *session)
{
    const struct session_options *options = session->options;
    struct ledger *ledger = &session->ledger;

    ledger->decoding = (struct decode_options){options->selection, options->by, options->regions,
                                               options->per_event};
    ledger->interpreters.options = &ledger->decoding;
    ledger->processes.by = options->by;
    session->counts = vmt_selection_counts(options->selection);
    session->ours = plan_request(&ledger->decoding, &vmt_builtin_layout);
    ledger->needs_blocks = session->ours.needs_blocks || !options->per_event;
}

static int open_targets(struct session *session, bool without_bpf)
{
    const struct targets_plan targets = {
        .options = session->options->target,
        .is_probeless = !session->counts || without_bpf,
        .without_bpf = without_bpf,
        .marks = session->counts && !without_bpf,
        .mark_wants = probing_mark_wants(&session->ours),
        .costly = session->options->per_event,
    };
    int err = targets_open(&targets, &session->targets);

    session->ledger.processes.targets = session->targets;
    return err;
}

static int open_with_bpf(struct session *session)
{
    const struct session_options *options = session->options;
    int err = open_targets(session, false);

    if (!err && vmt_selection_samples(options->selection, NULL))
        err = sampler_open(&(struct sampler_plan){session->targets, options->selection, options->by,
                                                  options->rate ?: SAMPLER_RATE},
                           &session->sampler);
    if (err || !session->counts)
        return err;
    return probing_open(&(struct probing_plan){options->target, session->targets, &session->ledger,
                                               &session->ours, options->buffer_mb},
                        &session->probing);
}

static const char *way_to_bpf(const struct target_options *target)
{
    return target->no_bpf ? "drop --no-bpf" : "run vmtally with sudo, or see `vmtally doctor`";
}

static int open_without_bpf(struct session *session)
{
    const struct target_options *target = session->options->target;
    int err;

    if (session->options->per_event || !session->counts)
        return message_error(-EPERM, "%s needs BPF, which is not in use; %s",
                             session->counts ? "--per-event" : "sampling time", way_to_bpf(target));
    err = open_targets(session, true);
    if (!err)
        err = handover_open(target, targets_command(session->targets), &session->ours,
                            &session->ledger, &session->handover);
    if (!err)
        message_note("BPF is not in use, so each process hands over its own counts");
    return err;
}

static bool uses_bpf(const struct target_options *target)
{
    return !target->command || (!target->no_bpf && loader_can_load());
}

int session_start(const struct session_options *options, struct session **started)
{
    struct session *session = memory_alloc(1, sizeof(*session));
    int err;

    *started = session;
    session->ledger.result = result_new();
    session->options = options;
    plan(session);
    err = uses_bpf(options->target) ? open_with_bpf(session) : open_without_bpf(session);
    if (err)
        return err;
    prepare_to_keep_up();
    if (session->counts)
        ledger_begin(&session->ledger);
    sampler_switch(session->sampler, true);
    session->taken_ns = clock_now();
    session->taken_at = time(NULL);
    return targets_release(session->targets, "counting");
}

enum wait_result session_wait(struct session *session, int input_fd, int timeout_ms)
{
    uint64_t deadline = clock_deadline(timeout_ms);
    int notices = session->probing ? probing_fd(session->probing) : -1;
    enum wait_result outcome;

    if (session->handover) {
        notices = handover_fd(session->handover);
        deadline = clock_earlier(deadline, handover_due(session->handover));
    }
    outcome = targets_wait(session->targets, notices, input_fd, clock_timeout(deadline));
    session->stopped = outcome == WAIT_STOPPED;
    sampler_switch(session->sampler, !session->stopped);
    sampler_read(session->sampler, session->ledger.result);
    if (session->probing)
        probing_update(session->probing, session->stopped);
    if (session->handover)
        handover_update(session->handover, session->stopped);
    return outcome;
}

static void describe_unsampled(const struct session *session, struct result *result)
{
#define AS_NAME(ID, name, text) name,
    static const char *const counters[] = {VMT_SAMPLED_COUNTERS(AS_NAME)};
    const struct vmt_selection *selection = session->options->selection;

    if (session->sampler || !vmt_selection_samples(selection, NULL))
        return;
    for (size_t i = 0; i < ARRAY_LENGTH(counters); i++) {
        if (vmt_selection_samples(selection, counters[i]))
            strings_insert(&result->unavailable, counters[i]);
    }
    result_warn(result, PROBLEM_NEEDS_BPF, "time is unavailable, as sampling needs BPF; %s",
                way_to_bpf(session->options->target));
}

/* Whether time is all that there is, since every Python has had to be left out of the counts. */
static bool has_only_time(const struct session *session)
{
    return session->sampler && !session->ledger.processes.admitted &&
           (session->ledger.gaps.others.count || sampler_processes(session->sampler));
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

    if (!err && session->counts && has_only_time(session))
        err = unavailable_find(options->selection, &vmt_builtin_layout, (struct vmt_wants){{0}},
                               &result->unavailable);
    if (!err)
        err = vmt_counters_visit(&vmt_builtin_layout, &nothing, show_zero, ledger);
    result->by |= options->by;
    result->regions = options->regions;
    result->processes = ledger->ended + HASH_COUNT(ledger->processes.table);
    gethostname(host, sizeof(host) - 1);
    strings_insert(&result->hosts, host);
    result_select(result, options->selection);
    for (char **word = options->target->command; word && *word; word++) {
        if (result->command.count < STRINGS_LIMIT)
            strings_append(&result->command, *word);
    }
    if (!err)
        err = sampler_conclude(session->sampler, result);
    describe_unsampled(session, result);
    return err ? err : gaps_report(&ledger->gaps, wants, result);
}

static void read_ledger(struct session *session)
{
    struct ledger *ledger = &session->ledger;

    ledger_read(ledger, session->stopped);
    /* A process announces its block only once. */
    if (ledger->gaps.drops.notices)
        targets_scan_again(session->targets);
    if (session->stopped)
        return;
    if (session->handover)
        handover_settle(session->handover);
    else
        targets_settle(session->targets);
}

void session_guard(struct session *session, bool on)
{
    targets_guard(session->targets, on);
}

int session_take(struct session *session, struct result **result)
{
    struct ledger *ledger = &session->ledger;
    uint64_t now = clock_now();
    int err;

    *result = NULL;
    if (session->counts)
        read_ledger(session);
    err = describe(session, ledger->result);
    if (err)
        return message_error(err, "cannot make the result: %s", result_strerror(err));
    sources_take(&ledger->sources, session->options->target, session->taken_ns, now,
                 ledger->result);
    *result = ledger->result;
    (*result)->nanoseconds = now - session->taken_ns;
    (*result)->started = session->taken_at;
    session->taken_ns = now;
    session->taken_at = time(NULL);
    ledger->result = result_new();
    ledger->ended = 0;
    gaps_next_interval(&ledger->gaps);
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
    const struct problems *missed = &session->ledger.gaps.others;

    if (!session->counts || has_only_time(session))
        return sampler_check_not_empty(session->sampler);
    if (session->ledger.processes.admitted)
        return 0;
    if (missed->count)
        return message_error(-ESRCH, "nothing was counted: %s", missed->items[0].text);
    return targets_explain_none(session->targets);
}

int session_stop(struct session *session, const struct target_options *target, int error)
{
    struct targets *targets = session ? session->targets : NULL;

    if (session) {
        sampler_close(session->sampler);
        probing_close(session->probing);
        ledger_release(&session->ledger);
        handover_close(session->handover);
        free(session);
    }
    return targets_finish(targets, target, error);
}
