#include "count/ledger.h"

#include <errno.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/proc.h"

#define LOOK_PAUSE_US 2000
#define UNSEEN_GRACE_NS SECOND /* for an exec or a first announcement to withdraw the entry */

void ledger_note_gap(struct ledger *ledger, enum gap gap, pid_t pid)
{
    if (gap == GAP_UNFINISHED && !ledger->kernel)
        gap = GAP_NO_HANDOVER;
    if (ledger->counting && ledger->needs_blocks)
        gaps_add(&ledger->gaps, gap, pid);
}

static struct interpreter_file *file_of(struct ledger *ledger, const struct binary *binary)
{
    return interpreters_get(&ledger->interpreters, binary);
}

static struct decoding start_decoding(struct ledger *ledger, const struct process *process)
{
    return (struct decoding){
        .options = &ledger->decoding,
        .process = processes_key(&ledger->processes, process),
        .result = ledger->result,
    };
}

/* Enters the block's growth. `latest` is taken, and is the baseline from now on. */
static void enter_block(struct ledger *ledger, struct process *process, struct block *block,
                        struct snapshot *latest, bool retired)
{
    struct interpreter_file *file = file_of(ledger, block->binary);
    struct decoding decoding;

    processes_note_script(&ledger->processes, process, latest);
    interpreter_note_block(file, latest);
    if (!ledger->counting) {
        baseline_restart(&block->baseline, latest);
        return;
    }
    sources_add(&ledger->sources, block->nonce);
    if (latest->header.flags & VMT_BLOCK_MISSED_INTERPRETERS)
        gaps_add(&ledger->gaps, GAP_SUBINTERPRETERS, process->pid);
    decoding = start_decoding(ledger, process);
    decoding.layout = block->binary->layout;
    decoding.wants = file->request.selected;
    decoding.unserved = vmt_wants_without(
        VMT_EVERY_WANT, vmt_wants_common(latest->header.served,
                                         vmt_layout_wants(decoding.layout, VMT_WANT_IS_SERVED)));
    if (decode_block(&decoding, &block->baseline, latest, retired))
        decoding.findings.lost_totals = true;
    gaps_add_findings(&ledger->gaps, &decoding.findings, process->pid);
}

enum stored { STORED_PARTIAL, STORED_FINAL, STORED_RETIRED };

static void enter_stored(struct ledger *ledger, struct process *process, struct block *block,
                         enum gap gap_if_partial, enum stored state)
{
    uint32_t parts = file_of(ledger, block->binary)->request.parts;
    struct snapshot *latest;

    if (feed_read_snapshot(&ledger->feed, process->pid, block->nonce, parts, &latest) ||
        snapshot_is_moving(latest))
        state = STORED_PARTIAL;
    if (state == STORED_PARTIAL)
        ledger_note_gap(ledger, gap_if_partial, process->pid);
    if (latest)
        enter_block(ledger, process, block, latest, state == STORED_RETIRED);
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

static void note_move(struct ledger *ledger, const struct process *process,
                      const struct watch *watch)
{
    if (watch->moved_out && ledger->counting)
        gaps_add(&ledger->gaps, GAP_MOVED_OUT, process->pid);
}

static void judge_lateness(struct ledger *ledger, struct process *process)
{
    if (lateness_judge(&process->lateness) && ledger->counting)
        gaps_add(&ledger->gaps, GAP_LATE, process->pid);
}

static void open_block(struct ledger *ledger, struct process *process, const struct notice *notice)
{
    const struct watch *watch = &notice->watch;
    const struct binary *binary = binaries_get(ledger->binaries, watch->binary);
    bool from_now = notice->old || !ledger->counting;
    struct block *block = process_find_block(process, watch->nonce);
    struct snapshot *now = NULL;
    uint32_t parts;

    /* A scan may have come upon the block first, without knowing that it is old. */
    if (!binary || !watch->nonce || (block && (!notice->old || block->baseline.start)))
        return;
    block = process_add_block(process, watch->nonce, watch->address, binary);
    block->round = ledger->round;
    if (notice->old)
        ledger_note_gap(ledger, GAP_NO_BASELINE, process->pid);
    if (!from_now && !(ledger->decoding.by & BY_SCRIPT))
        return;
    parts = from_now ? file_of(ledger, binary)->request.parts : VMT_PART(MAIN);
    if (process_read_block(process->pid, watch->address, watch->nonce, parts, &now) &&
        feed_read_snapshot(&ledger->feed, process->pid, watch->nonce, parts, &now)) {
        /* With no baseline, its past would count as ours. */
        if (notice->old) {
            process_remove_block(process, block);
            process->dropped = true;
        }
        return;
    }
    processes_note_script(&ledger->processes, process, now);
    if (from_now)
        baseline_restart(&block->baseline, now);
    else
        snapshot_free(now);
}

static void retire_block(struct ledger *ledger, struct process *process, const struct watch *watch)
{
    struct block *block = process_find_block(process, watch->nonce);

    if (block) {
        enter_stored(ledger, process, block, GAP_UNFINISHED,
                     watch_is_final(watch) ? STORED_RETIRED : STORED_PARTIAL);
        process_remove_block(process, block);
    } else {
        ledger_note_gap(ledger, GAP_LOST_TOTALS, process->pid);
    }
    feed_delete_snapshot(&ledger->feed, process->pid, watch->nonce);
}

static void end_process(struct ledger *ledger, struct process *process)
{
    /* Only if a notice was lost, or the process died as we registered it, is one left. */
    for (struct block *block = process->blocks; block; block = block->next) {
        enter_stored(ledger, process, block, GAP_UNFINISHED, STORED_PARTIAL);
        feed_delete_snapshot(&ledger->feed, process->pid, block->nonce);
    }
    if (process->lacking)
        ledger_note_gap(ledger, GAP_NOT_COUNTING, process->pid);
    processes_remove(&ledger->processes, process);
    ledger->ended++;
}

bool ledger_is_lacking(struct ledger *ledger, const struct notice *notice)
{
    const struct binary *binary = binaries_get(ledger->binaries, notice->watch.binary);

    return binary && request_lacks(&file_of(ledger, binary)->request, notice->asked);
}

void ledger_notice(struct ledger *ledger, const struct notice *notice)
{
    const struct watch *watch = &notice->watch;
    const struct binary *binary = binaries_get(ledger->binaries, watch->binary);
    struct process *process = processes_admit(&ledger->processes, (pid_t)notice->pid);

    /* A process that has gone on to another program keeps a number, which may be reused. */
    if (binary && (watch->nonce || notice->kind == NOTICE_ANNOUNCED))
        file_of(ledger, binary)->used = true;
    processes_note_cgroup(&ledger->processes, process, watch->cgroup);
    if (notice->kind != NOTICE_ANNOUNCED || !ledger_is_lacking(ledger, notice)) {
        lateness_end(&process->lateness, watch->cpu_ns);
        judge_lateness(ledger, process);
    }
    if (notice->kind == NOTICE_ANNOUNCED) {
        /* Not yet a gap: it may have seen only some of the probes, and will announce again. */
        process->lacking = ledger_is_lacking(ledger, notice);
        processes_note_ancestor(&ledger->processes, process, (pid_t)notice->ancestor);
        open_block(ledger, process, notice);
        return;
    }
    if (watch->nonce)
        retire_block(ledger, process, watch);
    enter_hits(ledger, process, watch);
    note_move(ledger, process, watch);
    if (notice->kind == NOTICE_ENDED)
        end_process(ledger, process);
}

static bool any_is_behind(struct ledger *ledger)
{
    bool any = false;

    feed_deliver_notices(&ledger->feed);
    for (struct process *process = ledger->processes.table; process; process = process->hh.next)
        any |= lateness_look(&process->lateness, process->pid);
    return any;
}

/* We may have made a watch for a process that was past the tracepoint of its exit. */
static void end_those_gone(struct ledger *ledger)
{
    struct process *process, *next;

    for (process = ledger->processes.table; process; process = process->hh.next)
        process->gone = !proc_is_running(process->pid);
    feed_deliver_notices(&ledger->feed);
    HASH_ITER (hh, ledger->processes.table, process, next) {
        if (process->gone) {
            kernel_delete_watch(ledger->kernel, process->pid);
            end_process(ledger, process);
        }
    }
}

void ledger_begin(struct ledger *ledger)
{
    uint64_t deadline = clock_deadline(LATENESS_TIMEOUT_MS);

    if (any_is_behind(ledger)) {
        while (clock_now() < deadline && any_is_behind(ledger))
            usleep(LOOK_PAUSE_US);
        /* For new baselines, as the other processes have counted meanwhile. */
        ledger_read(ledger, false);
    }
    if (ledger->kernel)
        end_those_gone(ledger);
    processes_trace_ancestors(&ledger->processes);
    ledger->processes.admitted -= ledger->ended;
    ledger->ended = 0;
    ledger->counting = true;
    for (struct process *process = ledger->processes.table; process; process = process->hh.next)
        lateness_start(&process->lateness, process->pid);
    if (ledger->kernel)
        kernel_begin(ledger->kernel);
}

/* A block that cannot be read is usually one whose process is ending. If BPF has let go
 * of it already, a notice is on its way. A snapshot that is not final may be older than
 * the baseline, so only the last reading falls back on it. */
static void read_block(struct ledger *ledger, struct process *process, struct block *block,
                       bool last)
{
    uint32_t parts = file_of(ledger, block->binary)->request.parts;
    struct snapshot *latest;
    struct watch watch;
    int err = process_read_block(process->pid, block->address, block->nonce, parts, &latest);

    if (!err) {
        enter_block(ledger, process, block, latest, false);
    } else if (!feed_get_watch(&ledger->feed, process->pid, &watch) ||
               watch.nonce != block->nonce) {
        return;
    } else if (last || watch_is_final(&watch)) {
        enter_stored(ledger, process, block, err == -EPERM ? GAP_UNREADABLE : GAP_UNFINISHED,
                     watch_is_final(&watch) ? STORED_FINAL : STORED_PARTIAL);
    } else if (err == -EPERM) {
        ledger_note_gap(ledger, GAP_UNREADABLE, process->pid);
    }
    block->round = ledger->round;
}

static void read_process(struct ledger *ledger, struct process *process, bool last)
{
    struct watch watch;

    lateness_read(&process->lateness, process->pid);
    for (struct block *block = process->blocks; block; block = block->next)
        read_block(ledger, process, block, last);
    if (process->lacking)
        ledger_note_gap(ledger, GAP_NOT_COUNTING, process->pid);
    if (process->dropped)
        ledger_note_gap(ledger, GAP_LOST_TOTALS, process->pid);
    if (!feed_get_watch(&ledger->feed, process->pid, &watch))
        return;
    enter_hits(ledger, process, &watch);
    note_move(ledger, process, &watch);
}

static bool is_lost(const struct ledger *ledger, const struct process *process)
{
    struct watch watch;
    bool unheard =
        process->blocks ? process->blocks->round != ledger->round : ledger->gaps.drops.notices > 0;

    return unheard &&
           (!feed_get_watch(&ledger->feed, process->pid, &watch) || !proc_is_running(process->pid));
}

static void note_drops(struct ledger *ledger, bool last)
{
    uint64_t before_ns = last || !ledger->counting ? NEVER : clock_now() - UNSEEN_GRACE_NS;
    struct process_key kept = {0};
    struct drops now = kernel_drops(ledger->kernel);

    ledger->gaps.drops.watches += now.watches - ledger->drops.watches;
    ledger->gaps.drops.notices += now.notices - ledger->drops.notices;
    ledger->gaps.drops.pages += now.pages - ledger->drops.pages;
    ledger->gaps.drops.runs += now.runs - ledger->drops.runs;
    ledger->drops = now;
    for (pid_t pid; (pid = kernel_take_unseen(ledger->kernel, before_ns, &kept));) {
        if (ledger->counting)
            gaps_add(&ledger->gaps, GAP_NO_BASELINE, pid);
    }
}

void ledger_read(struct ledger *ledger, bool last)
{
    struct process *process, *next;

    feed_deliver_notices(&ledger->feed);
    ledger->round++;
    for (process = ledger->processes.table; process; process = process->hh.next)
        read_process(ledger, process, last);
    feed_deliver_notices(&ledger->feed);
    if (ledger->kernel)
        note_drops(ledger, last);
    HASH_ITER (hh, ledger->processes.table, process, next) {
        /* Only now have we heard of all that switched on before their clocks were read. */
        judge_lateness(ledger, process);
        lateness_look(&process->lateness, process->pid);
        if (ledger->gaps.drops.notices)
            process->lateness.waiting = false;
        if (is_lost(ledger, process))
            end_process(ledger, process);
    }
    if (ledger->kernel && ledger->gaps.drops.notices && !last)
        kernel_delete_orphans(ledger->kernel);
}

void ledger_release(struct ledger *ledger)
{
    processes_clear(&ledger->processes);
    interpreters_clear(&ledger->interpreters);
    gaps_clear(&ledger->gaps);
    result_free(ledger->result);
}
