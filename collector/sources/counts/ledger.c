#include "sources/counts/ledger.h"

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

static void name_thread(void *threads, struct key *key)
{
    threads_name(threads, key, NAMED_BY_PYTHON);
}

static struct decoding start_decoding(struct ledger *ledger, const struct account *account)
{
    return (struct decoding){
        .options = &ledger->decoding,
        .process = account_key(ledger->processes, account),
        .name_thread = name_thread,
        .context = &ledger->processes->threads,
        .result = *ledger->result,
        .from_ns = ledger->from_ns,
    };
}

/* Enters the block's growth. `latest` is taken, and is the baseline from now on. */
static void enter_block(struct ledger *ledger, struct account *account, struct block *block,
                        struct snapshot *latest, bool retired)
{
    struct interpreter_file *file = file_of(ledger, block->binary);
    struct decoding decoding;

    account_note_script(ledger->processes, account, latest);
    interpreter_note_block(file, latest);
    if (!ledger->counting) {
        baseline_restart(&block->baseline, latest);
        return;
    }
    if (ledger->nonce_count < NONCES_LIMIT)
        ledger->nonces[ledger->nonce_count++] = block->nonce;
    if (latest->header.flags & VMT_BLOCK_MISSED_INTERPRETERS)
        gaps_add(&ledger->gaps, GAP_SUBINTERPRETERS, account->pid);
    decoding = start_decoding(ledger, account);
    decoding.layout = block->binary->layout;
    decoding.wants = file->request.selected;
    decoding.unserved = vmt_wants_without(
        VMT_EVERY_WANT, vmt_wants_common(latest->header.served,
                                         vmt_layout_wants(decoding.layout, VMT_WANT_IS_SERVED)));
    if (decode_block(&decoding, &block->baseline, latest, retired))
        decoding.faults.lost_totals = true;
    gaps_add_faults(&ledger->gaps, &decoding.faults, account->pid);
}

enum stored { STORED_PARTIAL, STORED_FINAL, STORED_RETIRED };

static void enter_stored(struct ledger *ledger, struct account *account, struct block *block,
                         enum gap gap_if_partial, enum stored state)
{
    uint32_t parts = file_of(ledger, block->binary)->request.parts;
    struct snapshot *latest;

    if (feed_read_snapshot(&ledger->feed, account->pid, block->nonce, parts, &latest) ||
        snapshot_is_moving(latest))
        state = STORED_PARTIAL;
    if (state == STORED_PARTIAL)
        ledger_note_gap(ledger, gap_if_partial, account->pid);
    if (latest)
        enter_block(ledger, account, block, latest, state == STORED_RETIRED);
}

static void enter_hits(struct ledger *ledger, struct account *account, const struct watch *watch)
{
    struct decoding decoding = start_decoding(ledger, account);

    for (enum vmt_probe probe = 0; probe < VMT_COUNTED_PROBES; probe++) {
        /* A notice can be older than our last look at the watch itself. */
        if (watch->hits[probe] <= account->hits[probe])
            continue;
        if (decode_hits(&decoding, probe, watch->hits[probe] - account->hits[probe]))
            decoding.faults.lost_totals = true;
        account->hits[probe] = watch->hits[probe];
    }
    gaps_add_faults(&ledger->gaps, &decoding.faults, account->pid);
}

static void note_move(struct ledger *ledger, const struct account *account,
                      const struct watch *watch)
{
    if (watch->moved_out && ledger->counting)
        gaps_add(&ledger->gaps, GAP_MOVED_OUT, account->pid);
}

static void judge_delay(struct ledger *ledger, struct account *account)
{
    if (delay_judge(&account->delay) && ledger->counting)
        gaps_add(&ledger->gaps, GAP_LATE, account->pid);
}

static void open_block(struct ledger *ledger, struct account *account, const struct notice *notice)
{
    const struct watch *watch = &notice->watch;
    const struct binary *binary = binaries_get(ledger->binaries, watch->binary);
    bool from_now = notice->old || !ledger->counting;
    struct block *block = account_find_block(account, watch->nonce);
    struct snapshot *now = NULL;
    uint32_t parts;

    /* A scan may have come upon the block first, without knowing that it is old. */
    if (!binary || !watch->nonce || (block && (!notice->old || block->baseline.start)))
        return;
    block = account_add_block(account, watch->nonce, watch->address, binary);
    block->round = ledger->round;
    if (notice->old)
        ledger_note_gap(ledger, GAP_NO_BASELINE, account->pid);
    if (!from_now && !(ledger->decoding.by & BY_SCRIPT))
        return;
    parts = from_now ? file_of(ledger, binary)->request.parts : VMT_PART(MAIN);
    if (block_read(account->pid, watch->address, watch->nonce, parts, &now) &&
        feed_read_snapshot(&ledger->feed, account->pid, watch->nonce, parts, &now)) {
        /* With no baseline, its past would count as ours. */
        if (notice->old) {
            account_remove_block(account, block);
            account->dropped = true;
        }
        return;
    }
    account_note_script(ledger->processes, account, now);
    if (from_now)
        baseline_restart(&block->baseline, now);
    else
        snapshot_free(now);
}

static void retire_block(struct ledger *ledger, struct account *account, const struct watch *watch)
{
    struct block *block = account_find_block(account, watch->nonce);

    if (block) {
        enter_stored(ledger, account, block, GAP_UNFINISHED,
                     watch_is_final(watch) ? STORED_RETIRED : STORED_PARTIAL);
        account_remove_block(account, block);
    } else {
        ledger_note_gap(ledger, GAP_LOST_TOTALS, account->pid);
    }
    feed_delete_snapshot(&ledger->feed, account->pid, watch->nonce);
}

static void end_account(struct ledger *ledger, struct account *account)
{
    /* Only if a notice was lost, or the process died as we registered it, is one left. */
    for (struct block *block = account->blocks; block; block = block->next) {
        enter_stored(ledger, account, block, GAP_UNFINISHED, STORED_PARTIAL);
        feed_delete_snapshot(&ledger->feed, account->pid, block->nonce);
    }
    if (account->lacking)
        ledger_note_gap(ledger, GAP_NOT_COUNTING, account->pid);
    account_close(ledger->processes, account);
}

static void admit(struct ledger *ledger, pid_t pid)
{
    processes_admit(ledger->processes, processes_find(ledger->processes, pid));
    ledger->has_counted = true;
}

struct account *ledger_open_account(struct ledger *ledger, pid_t pid, uint64_t cgroup)
{
    struct account *account = account_open(ledger->processes, pid);

    processes_name_cgroup(ledger->processes, pid, cgroup, &account->cgroup);
    if (ledger->counting)
        admit(ledger, pid);
    return account;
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
    struct account *account = ledger_open_account(ledger, (pid_t)notice->pid, watch->cgroup);

    /* A process that has gone on to another program keeps a number, which may be reused. */
    if (binary && (watch->nonce || notice->kind == NOTICE_ANNOUNCED))
        file_of(ledger, binary)->used = true;
    if (notice->kind != NOTICE_ANNOUNCED || !ledger_is_lacking(ledger, notice)) {
        delay_end(&account->delay, watch->cpu_ns);
        judge_delay(ledger, account);
    }
    if (notice->kind == NOTICE_ANNOUNCED) {
        /* Not yet a gap: it may have seen only some of the probes, and will announce again. */
        account->lacking = ledger_is_lacking(ledger, notice);
        account_note_ancestor(ledger->processes, account, (pid_t)notice->ancestor);
        open_block(ledger, account, notice);
        return;
    }
    if (watch->nonce)
        retire_block(ledger, account, watch);
    enter_hits(ledger, account, watch);
    note_move(ledger, account, watch);
    if (notice->kind == NOTICE_ENDED)
        end_account(ledger, account);
}

static bool any_is_behind(struct ledger *ledger)
{
    bool any = false;

    feed_deliver_notices(&ledger->feed);
    FOR_EACH_ACCOUNT (ledger->processes)
        any |= delay_look(&account->delay, account->pid);
    return any;
}

/* We may have made a watch for a process that was past the tracepoint of its exit. */
static void end_those_gone(struct ledger *ledger)
{
    FOR_EACH_ACCOUNT (ledger->processes)
        account->gone = !proc_goes_on(account->pid);
    feed_deliver_notices(&ledger->feed);
    FOR_EACH_ACCOUNT (ledger->processes) {
        if (account->gone) {
            kernel_delete_watch(ledger->kernel, account->pid);
            end_account(ledger, account);
        }
    }
}

void ledger_begin(struct ledger *ledger)
{
    uint64_t deadline = clock_deadline(DELAY_TIMEOUT_MS);

    if (any_is_behind(ledger)) {
        while (clock_now() < deadline && any_is_behind(ledger))
            usleep(LOOK_PAUSE_US);
        /* For new baselines, as the other processes have counted meanwhile. */
        ledger_read(ledger, false);
    }
    if (ledger->kernel)
        end_those_gone(ledger);
    accounts_trace_ancestors(ledger->processes);
    ledger->counting = true;
    ledger->from_ns = clock_now();
    FOR_EACH_ACCOUNT (ledger->processes) {
        admit(ledger, account->pid);
        delay_start(&account->delay, account->pid);
    }
    if (ledger->kernel)
        kernel_begin(ledger->kernel);
}

/* A block that cannot be read is usually one whose process is ending. If BPF has let go
 * of it already, a notice is on its way. A snapshot that is not final may be older than
 * the baseline, so only the last reading falls back on it. */
static void read_block(struct ledger *ledger, struct account *account, struct block *block,
                       bool last)
{
    uint32_t parts = file_of(ledger, block->binary)->request.parts;
    struct snapshot *latest;
    struct watch watch;
    int err = block_read(account->pid, block->address, block->nonce, parts, &latest);

    if (!err) {
        enter_block(ledger, account, block, latest, false);
    } else if (!feed_get_watch(&ledger->feed, account->pid, &watch) ||
               watch.nonce != block->nonce) {
        return;
    } else if (last || watch_is_final(&watch)) {
        enter_stored(ledger, account, block, err == -EPERM ? GAP_UNREADABLE : GAP_UNFINISHED,
                     watch_is_final(&watch) ? STORED_FINAL : STORED_PARTIAL);
    } else if (err == -EPERM) {
        ledger_note_gap(ledger, GAP_UNREADABLE, account->pid);
    }
    block->round = ledger->round;
}

static void read_account(struct ledger *ledger, struct account *account, bool last)
{
    struct watch watch;

    delay_read(&account->delay, account->pid);
    for (struct block *block = account->blocks; block; block = block->next)
        read_block(ledger, account, block, last);
    if (account->lacking)
        ledger_note_gap(ledger, GAP_NOT_COUNTING, account->pid);
    if (account->dropped)
        ledger_note_gap(ledger, GAP_LOST_TOTALS, account->pid);
    if (!feed_get_watch(&ledger->feed, account->pid, &watch))
        return;
    enter_hits(ledger, account, &watch);
    note_move(ledger, account, &watch);
}

static bool is_lost(const struct ledger *ledger, const struct account *account)
{
    struct watch watch;
    bool unheard =
        account->blocks ? account->blocks->round != ledger->round : ledger->gaps.drops.notices > 0;

    return unheard &&
           (!feed_get_watch(&ledger->feed, account->pid, &watch) || !proc_is_running(account->pid));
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
    feed_deliver_notices(&ledger->feed);
    ledger->round++;
    FOR_EACH_ACCOUNT (ledger->processes)
        read_account(ledger, account, last);
    feed_deliver_notices(&ledger->feed);
    if (ledger->kernel)
        note_drops(ledger, last);
    FOR_EACH_ACCOUNT (ledger->processes) {
        /* Only now have we heard of all that switched on before their clocks were read. */
        judge_delay(ledger, account);
        delay_look(&account->delay, account->pid);
        if (ledger->gaps.drops.notices)
            account->delay.waiting = false;
        if (is_lost(ledger, account))
            end_account(ledger, account);
    }
    if (ledger->kernel && ledger->gaps.drops.notices && !last)
        kernel_delete_orphans(ledger->kernel);
}

void ledger_release(struct ledger *ledger)
{
    FOR_EACH_ACCOUNT (ledger->processes)
        account_close(ledger->processes, account);
    interpreters_clear(&ledger->interpreters);
    gaps_clear(&ledger->gaps);
}
