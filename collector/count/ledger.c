#include "count/ledger.h"

#include <errno.h>

#include "target/proc.h"

static void note_block_gap(struct ledger *ledger, enum gap gap, pid_t pid)
{
    if (ledger->counting && ledger->wants)
        gaps_add(&ledger->gaps, gap, pid);
}

static struct decoding start_decoding(struct ledger *ledger, const struct process *process)
{
    return (struct decoding){
        &ledger->decoding, processes_key(&ledger->processes, process), ledger->result, {0}};
}

/* Enters the block's growth. `latest` is taken, and is the baseline from now on. */
static void enter_block(struct ledger *ledger, struct process *process, struct block *block,
                        struct snapshot *latest)
{
    processes_note_script(&ledger->processes, process, latest);
    if (ledger->counting) {
        struct decoding decoding = start_decoding(ledger, process);

        if (decode_block(&decoding, &block->binary->schema, &block->baseline, latest))
            decoding.findings.lost_totals = true;
        gaps_add_findings(&ledger->gaps, &decoding.findings, process->pid);
    }
    snapshot_clear(&block->baseline);
    block->baseline = *latest;
}

static void enter_stored(struct ledger *ledger, struct process *process, struct block *block,
                         enum gap gap_unless_final, bool final)
{
    struct snapshot latest;

    if (kernel_read_snapshot(ledger->kernel, process->pid, block->nonce, &latest)) {
        final = false;
    } else {
        final = final && !snapshot_is_moving(latest.block);
        enter_block(ledger, process, block, &latest);
    }
    if (!final)
        note_block_gap(ledger, gap_unless_final, process->pid);
}

static void enter_hits(struct ledger *ledger, struct process *process, const struct watch *watch)
{
    struct decoding decoding = start_decoding(ledger, process);

    for (enum vmt_probe probe = 0; probe < VMT_COUNTED_PROBES; probe++) {
        /* A notice can be older than our last look at the watch itself. */
        if (watch->hits[probe] <= process->hits[probe])
            continue;
        if (decode_hits(&decoding, probe, watch->hits[probe] - process->hits[probe]))
            decoding.findings.lost_totals = true;
        process->hits[probe] = watch->hits[probe];
    }
    gaps_add_findings(&ledger->gaps, &decoding.findings, process->pid);
}

/* Between fork and exec, a child shows its parent's block. */
static bool is_parents(const struct ledger *ledger, pid_t pid, uint64_t nonce)
{
    const struct process *parent = processes_find(&ledger->processes, proc_parent(pid));

    return parent && process_find_block(parent, nonce);
}

/* Takes `now`. A block that we have heard of already keeps its accounts. */
static int register_block(struct ledger *ledger, struct process *process, const struct watch *watch,
                          struct snapshot *now)
{
    struct block *block = NULL;

    if (!process_find_block(process, watch->nonce)) {
        block = process_add_block(process, watch->nonce, watch->address,
                                  binaries_get(ledger->binaries, watch->binary));
        if (!block) {
            snapshot_clear(now);
            return -ENOMEM;
        }
        processes_note_script(&ledger->processes, process, now);
    }
    if (block && (!ledger->counting || now->block->born_ns < kernel_started(ledger->kernel)))
        block->baseline = *now;
    else
        snapshot_clear(now);
    return 0;
}

int ledger_register(struct ledger *ledger, const struct binary *binary, pid_t pid, uint64_t anchor)
{
    struct watch watch = {.pid = (__u32)pid, .binary = binary->number};
    struct snapshot now = {0};
    struct process *process = NULL;
    int err = proc_read_memory(pid, anchor, &watch.address, sizeof(watch.address));

    if (!err && watch.address)
        err = snapshot_read_live(&now, pid, watch.address, 0);
    /* It has ended, or has moved on to another block, which it will announce. */
    if (err == -ESRCH || err == -EFAULT || err == -ESTALE || err == -EBADMSG)
        return 0;
    if (now.block && is_parents(ledger, pid, now.block->nonce))
        snapshot_clear(&now);
    watch.nonce = now.block ? now.block->nonce : 0;
    if (!err)
        err = kernel_add_watch(ledger->kernel, &watch);
    if (!err)
        process = processes_admit(&ledger->processes, pid);
    if (!process) {
        snapshot_clear(&now);
        return err ? err : -ENOMEM;
    }
    ledger->used[binary->number] = true;
    processes_note_cgroup(&ledger->processes, process, 0);
    return now.block ? register_block(ledger, process, &watch, &now) : 0;
}

static void open_block(struct ledger *ledger, struct process *process, const struct notice *notice)
{
    const struct watch *watch = &notice->watch;
    const struct binary *binary = binaries_get(ledger->binaries, watch->binary);
    bool from_now = notice->old || !ledger->counting;
    struct snapshot now = {0};
    struct block *block;

    if (!binary || !watch->nonce || process_find_block(process, watch->nonce))
        return;
    block = process_add_block(process, watch->nonce, watch->address, binary);
    if (!block) {
        note_block_gap(ledger, GAP_LOST_TOTALS, process->pid);
        return;
    }
    block->round = ledger->round;
    if (notice->old)
        note_block_gap(ledger, GAP_NO_BASELINE, process->pid);
    if (!from_now && !(ledger->decoding.by & BY_SCRIPT))
        return;
    if (snapshot_read_live(&now, process->pid, watch->address, watch->nonce) &&
        kernel_read_snapshot(ledger->kernel, process->pid, watch->nonce, &now)) {
        /* With no baseline, its past would count as ours. Its end will show as a gap. */
        if (notice->old)
            process_remove_block(process, block);
        return;
    }
    processes_note_script(&ledger->processes, process, &now);
    if (from_now)
        block->baseline = now;
    else
        snapshot_clear(&now);
}

static void retire_block(struct ledger *ledger, struct process *process, const struct watch *watch)
{
    struct block *block = process_find_block(process, watch->nonce);

    if (block) {
        enter_stored(ledger, process, block, GAP_UNFINISHED, watch_is_final(watch));
        process_remove_block(process, block);
    } else {
        note_block_gap(ledger, GAP_LOST_TOTALS, process->pid);
    }
    kernel_delete_snapshot(ledger->kernel, process->pid, watch->nonce, watch->pages);
}

static void end_process(struct ledger *ledger, struct process *process)
{
    /* Only if a notice was lost, or the process died as we registered it, is one left. */
    for (struct block *block = process->blocks; block; block = block->next) {
        enter_stored(ledger, process, block, GAP_UNFINISHED, false);
        kernel_delete_snapshot(ledger->kernel, process->pid, block->nonce,
                               (uint32_t)(block->baseline.size / SNAPSHOT_PAGE + 1));
    }
    if (process->lacking)
        note_block_gap(ledger, GAP_NOT_COUNTING, process->pid);
    processes_remove(&ledger->processes, process);
    ledger->ended++;
}

void ledger_notice(struct ledger *ledger, const struct notice *notice)
{
    const struct watch *watch = &notice->watch;
    struct process *process = processes_admit(&ledger->processes, (pid_t)notice->pid);

    if (!process) {
        gaps_add(&ledger->gaps, GAP_LOST_TOTALS, (pid_t)notice->pid);
        return;
    }
    if (watch->binary <= BINARIES_LIMIT)
        ledger->used[watch->binary] = true;
    processes_note_cgroup(&ledger->processes, process, watch->cgroup);
    if (notice->kind == NOTICE_ANNOUNCED) {
        /* Not yet a gap: it may have seen only some of the probes, and will announce again. */
        process->lacking = ledger->wants & ~notice->counting;
        processes_note_ancestor(&ledger->processes, process, (pid_t)notice->ancestor);
        open_block(ledger, process, notice);
        return;
    }
    if (watch->nonce)
        retire_block(ledger, process, watch);
    enter_hits(ledger, process, watch);
    if (notice->kind == NOTICE_ENDED)
        end_process(ledger, process);
}

void ledger_begin(struct ledger *ledger)
{
    kernel_deliver_notices(ledger->kernel);
    processes_trace_ancestors(&ledger->processes);
    ledger->processes.admitted -= ledger->ended;
    ledger->ended = 0;
    ledger->counting = true;
    kernel_begin(ledger->kernel);
}

/* A block that cannot be read is usually one whose process is ending. If BPF has let go
 * of it already, a notice is on its way. A snapshot that is not final may be older than
 * the baseline, so only the last reading falls back on it. */
static void read_block(struct ledger *ledger, struct process *process, struct block *block,
                       bool last)
{
    struct snapshot latest;
    struct watch watch;
    int err = snapshot_read_live(&latest, process->pid, block->address, block->nonce);

    if (!err) {
        enter_block(ledger, process, block, &latest);
    } else if (!kernel_get_watch(ledger->kernel, process->pid, &watch) ||
               watch.nonce != block->nonce) {
        return;
    } else if (last || watch_is_final(&watch)) {
        enter_stored(ledger, process, block, err == -EPERM ? GAP_UNREADABLE : GAP_UNFINISHED,
                     watch_is_final(&watch));
    } else if (err == -EPERM) {
        note_block_gap(ledger, GAP_UNREADABLE, process->pid);
    }
    block->round = ledger->round;
}

static void read_process(struct ledger *ledger, struct process *process, bool last)
{
    struct watch watch;

    for (struct block *block = process->blocks; block; block = block->next)
        read_block(ledger, process, block, last);
    if (process->lacking)
        note_block_gap(ledger, GAP_NOT_COUNTING, process->pid);
    if (ledger->decoding.per_event && kernel_get_watch(ledger->kernel, process->pid, &watch))
        enter_hits(ledger, process, &watch);
}

static bool is_lost(const struct ledger *ledger, const struct process *process)
{
    struct watch watch;
    bool unheard =
        process->blocks ? process->blocks->round != ledger->round : ledger->gaps.drops.notices > 0;

    return unheard && (!kernel_get_watch(ledger->kernel, process->pid, &watch) ||
                       !proc_is_running(process->pid));
}

static void note_drops(struct ledger *ledger)
{
    struct drops now = kernel_drops(ledger->kernel);

    ledger->gaps.drops.watches += now.watches - ledger->drops.watches;
    ledger->gaps.drops.notices += now.notices - ledger->drops.notices;
    ledger->gaps.drops.pages += now.pages - ledger->drops.pages;
    ledger->gaps.drops.runs += now.runs - ledger->drops.runs;
    ledger->drops = now;
}

void ledger_read(struct ledger *ledger, bool last)
{
    struct process *process, *next;

    kernel_deliver_notices(ledger->kernel);
    ledger->round++;
    for (process = ledger->processes.table; process; process = process->hh.next)
        read_process(ledger, process, last);
    kernel_deliver_notices(ledger->kernel);
    note_drops(ledger);
    HASH_ITER (hh, ledger->processes.table, process, next) {
        if (is_lost(ledger, process))
            end_process(ledger, process);
    }
}

void ledger_release(struct ledger *ledger)
{
    processes_clear(&ledger->processes);
    gaps_clear(&ledger->gaps);
    result_free(ledger->result);
}
