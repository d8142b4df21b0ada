/* The part of the ledger that enters processes which were running before their probes. */
#include "sources/counts/ledger.h"

#include <errno.h>

#include "base/proc.h"

/* A target that has a block, and has never told us of it, comes from another cgroup. */
static bool has_moved_in(const struct ledger *ledger, pid_t pid)
{
    struct watch watch;

    return ledger->counting && kernel_filter(ledger->kernel)->cgroup &&
           (!feed_get_watch(&ledger->feed, pid, &watch) || !watch.binary);
}

/* For a moment after a fork, or until a vfork's exec, a child shows its parent's block. */
static bool is_parents(const struct ledger *ledger, pid_t pid, uint64_t nonce)
{
    const struct account *parent;

    feed_deliver_notices(&ledger->feed);
    parent = account_find(ledger->processes, proc_parent(pid));
    return parent && account_find_block(parent, nonce);
}

/* Takes `now`. A block that we have heard of already keeps its accounts. */
static void register_block(struct ledger *ledger, struct account *account,
                           const struct watch *watch, struct snapshot *now, bool moved_in)
{
    struct block *block = NULL;

    if (!account_find_block(account, watch->nonce)) {
        block = account_add_block(account, watch->nonce, watch->address,
                                  binaries_get(ledger->binaries, watch->binary));
        account_note_script(ledger->processes, account, now);
    }
    if (block && moved_in)
        ledger_note_gap(ledger, GAP_NO_BASELINE, account->pid);
    if (block &&
        (moved_in || !ledger->counting || now->header.born_ns < kernel_started(ledger->kernel)))
        baseline_restart(&block->baseline, now);
    else
        snapshot_free(now);
}

int ledger_register(struct ledger *ledger, const struct binary *binary, pid_t pid, uint64_t anchor)
{
    struct interpreter_file *file = interpreters_get(&ledger->interpreters, binary);
    struct watch watch = {.pid = (__u32)pid, .binary = binary->number};
    struct snapshot *now = NULL;
    struct account *account;
    bool moved_in;
    int err = anchor ? proc_read_memory(pid, anchor, &watch.address, sizeof(watch.address)) : 0;

    if (!err && watch.address)
        err = block_read(pid, watch.address, 0, file->request.parts, &now);
    /* It has ended, or has moved on to another block, which it will announce. */
    if (err == -ESRCH || err == -EFAULT || err == -ESTALE || err == -EBADMSG)
        return 0;
    if (now && is_parents(ledger, pid, now->header.nonce)) {
        snapshot_free(now);
        now = NULL;
    }
    moved_in = has_moved_in(ledger, pid);
    watch.nonce = now ? now->header.nonce : 0;
    if (!err)
        err = kernel_add_watch(ledger->kernel, &watch);
    if (err) {
        snapshot_free(now);
        return err;
    }
    account = ledger_open_account(ledger, pid, 0);
    file->used = true;
    /* One that we find after the start has been missed in any case. */
    if (!ledger->counting)
        delay_expect(&account->delay, pid, binary, anchor, &file->request,
                     now ? now->header.asked : (struct vmt_wants){{0}});
    if (now)
        register_block(ledger, account, &watch, now, moved_in);
    return 0;
}
