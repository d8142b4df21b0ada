#include "sources/counts/probing.h"

#include <errno.h>
#include <stdlib.h>

#include <vmtally/protocol.h>

#include "agent/identify.h"
#include "base/memory.h"
#include "base/message.h"

#define REPAIRS_LIMIT 64

struct probing {
    struct probing_plan plan;
    struct ledger *ledger;
    struct kernel *kernel;
    unsigned repairs;
    bool stopped;
};

uint32_t probing_mark_wants(const struct request *ours)
{
    return vmt_wants_mask(&ours->asked) & VMT_MARK_ALL_WANTS;
}

static const struct request *request_of(struct probing *probing, const struct binary *binary)
{
    return &interpreters_get(&probing->ledger->interpreters, binary)->request;
}

/* Flush comes last, so that any process that announces itself has seen all our wants. */
static int attach_batch(struct probing *probing, const struct binary *binary, pid_t pid)
{
    const struct request *request = request_of(probing, binary);
    uint64_t selector = COOKIE(binary->number, ROLE_SELECTOR);
    int follow = targets_follow(probing->plan.targets);
    struct probe_list list = {.binary = binary};
    int err = follow < 0
                  ? probe_list_add_selectors(&list, request->asked, selector)
                  : probe_list_add_follow(&list, follow, probing_mark_wants(probing->plan.ours),
                                          request->asked, selector);

    kernel_copy_parts(probing->kernel, request->parts);
    if (!err)
        err =
            probe_list_add(&list, VMT_BATCH_PROVIDER, "flush", COOKIE(binary->number, ROLE_FLUSH));
    return err ? err : kernel_attach_batch(probing->kernel, &list, pid);
}

static int on_attach(void *context, const struct binary *binary, pid_t pid)
{
    struct probing *probing = context;
    struct probe_list list = {.binary = binary};
    int err = attach_batch(probing, binary, pid);

    for (enum vmt_probe probe = 0; !err && probe < VMT_COUNTED_PROBES; probe++) {
        if (request_of(probing, binary)->probes & 1U << probe)
            err = probe_list_add_probe(&list, probe, COOKIE(binary->number, probe));
    }
    return err || !list.count ? err : kernel_attach_hits(probing->kernel, &list, pid);
}

static void on_detach(void *context, const struct binary *binary)
{
    struct probing *probing = context;

    kernel_detach(probing->kernel, binary);
}

static bool on_release(void *context, const struct binary *binary)
{
    struct probing *probing = context;
    struct ledger *ledger = probing->ledger;

    feed_deliver_notices(&ledger->feed);
    if (accounts_use(ledger->processes, binary))
        return false;
    interpreters_remove(&ledger->interpreters, binary, *ledger->result);
    return true;
}

static int on_found(void *context, const struct binary *binary, pid_t pid, uint64_t anchor)
{
    struct probing *probing = context;
    int err = ledger_register(probing->ledger, binary, pid, anchor);

    if (err == -EPERM && !probing->ledger->counting && !probing->plan.target->all)
        return binaries_explain(pid, err);
    if (err == -E2BIG)
        probing->ledger->gaps.drops.watches++;
    else if (err)
        gaps_add_lasting(&probing->ledger->gaps, err == -EPERM ? GAP_UNREADABLE : GAP_LOST_TOTALS,
                         pid);
    if (count_running_pythons(pid) > 1)
        gaps_add_lasting(&probing->ledger->gaps, GAP_SECOND_PYTHON, pid);
    return 0;
}

static void on_gap(void *context, enum extent extent, enum problem_code code, const char *why)
{
    struct probing *probing = context;

    gaps_add_other(&probing->ledger->gaps, extent, code, why);
}

/* The VM reads its mark only as it starts, so selectors do the work
 * here. The mark is for the programs that this process goes on to start. */
static void repair_mark(struct probing *probing, const struct notice *notice)
{
    struct probe_list list = {.binary =
                                  binaries_get(probing->ledger->binaries, notice->watch.binary)};
    pid_t pid = (pid_t)notice->pid;

    if (!targets_mark_again(probing->plan.targets, pid))
        return;
    gaps_add(&probing->ledger->gaps, GAP_LOST_MARK, pid);
    if (!list.binary || probing->stopped || probing->repairs == REPAIRS_LIMIT ||
        probe_list_add_selectors(&list, request_of(probing, list.binary)->asked,
                                 COOKIE(0, ROLE_SELECTOR)))
        return;
    if (!kernel_attach_batch(probing->kernel, &list, pid))
        probing->repairs++;
    /* The agent must be woken to see them. */
    if (path_is_agent(list.binary->path))
        targets_scan_again(probing->plan.targets);
}

static void on_notice(void *context, const struct notice *notice)
{
    struct probing *probing = context;
    struct ledger *ledger = probing->ledger;

    ledger_notice(ledger, notice);
    if (notice->kind == NOTICE_ANNOUNCED && ledger_is_lacking(ledger, notice))
        repair_mark(probing, notice);
}

static size_t size_buffer(struct probing *probing)
{
    const struct probing_plan *plan = &probing->plan;
    uint32_t parts = plan->ours->parts;

    /* A living interpreter uses up to 20 KB, or 536 KB with opcodes, plus about 40 bytes for each
     * count in a row. Regions double that. */
    if (plan->buffer_mb)
        return (size_t)plan->buffer_mb << 20;
    for (unsigned number = 1; number <= BINARIES_LIMIT; number++) {
        const struct binary *binary = binaries_get(probing->ledger->binaries, number);

        parts |= binary ? request_of(probing, binary)->parts : 0;
    }
    return plan_buffer(parts, target_is_pids_alone(plan->target) ? plan->target->pid_count : 0);
}

int probing_open(const struct probing_plan *plan, struct probing **opened)
{
    struct probing *probing = memory_alloc(1, sizeof(*probing));
    const struct target_hooks hooks = {.attach = on_attach,
                                       .detach = on_detach,
                                       .release = on_release,
                                       .found = on_found,
                                       .gap = on_gap,
                                       .context = probing};
    struct ledger *ledger = plan->ledger;
    struct kernel_plan kernel = {
        .per_process = target_is_pids_alone(plan->target),
        .per_event = ledger->decoding.per_event,
        .has_cgroup = plan->target->cgroup != NULL,
        .notice = on_notice,
        .context = probing,
    };
    int err;

    *opened = probing;
    *probing = (struct probing){.plan = *plan, .ledger = ledger};
    ledger->binaries = targets_binaries(plan->targets);
    kernel.buffer_bytes = size_buffer(probing);
    err = kernel_open(&kernel, &probing->kernel);
    if (err)
        return err;
    ledger->kernel = probing->kernel;
    ledger->feed = kernel_feed(probing->kernel);
    targets_add_data(plan->targets, kernel_notices_fd(probing->kernel));
    if ((plan->target->all || plan->target->children) && proc_hides_others())
        gaps_add_other(&ledger->gaps, LASTING, PROBLEM_NO_PRIVILEGE,
                       "other users' processes could not be inspected, as /proc is mounted with "
                       "hidepid, and may be left out; run vmtally with sudo");
    return targets_start(plan->targets, kernel_filter(probing->kernel), &hooks);
}

void probing_close(struct probing *probing)
{
    if (probing)
        kernel_close(probing->kernel,
                     probing->stopped && targets_none_obeys(probing->plan.targets));
    free(probing);
}

void probing_update(struct probing *probing, bool last)
{
    probing->stopped = last;
    if (last)
        kernel_end(probing->kernel);
    feed_deliver_notices(&probing->ledger->feed);
}
