#include "sources/counts/accounts.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <utlist.h>

#include "base/memory.h"
#include "base/proc.h"

#define GENERATIONS_LIMIT 32

struct account *account_find(const struct processes *processes, pid_t pid)
{
    const struct process *process = processes_find(processes, pid);

    return process ? process->account : NULL;
}

struct account *account_open(struct processes *processes, pid_t pid)
{
    struct process *process = processes_enter(processes, pid);

    if (!process->account) {
        process->account = memory_alloc(1, sizeof(*process->account));
        process->account->pid = pid;
    }
    return process->account;
}

void account_close(struct processes *processes, struct account *account)
{
    struct process *process = processes_find(processes, account->pid);

    while (account->blocks)
        account_remove_block(account, account->blocks);
    free(account->cgroup.text);
    free(account->script);
    free(account->ancestor_script);
    free(account);
    process->account = NULL;
    processes_prune(processes, process);
}

bool accounts_use(const struct processes *processes, const struct binary *binary)
{
    FOR_EACH_ACCOUNT (processes) {
        for (const struct block *block = account->blocks; block; block = block->next) {
            if (block->binary == binary)
                return true;
        }
    }
    return false;
}

struct block *account_find_block(const struct account *account, uint64_t nonce)
{
    struct block *block;

    LL_SEARCH_SCALAR(account->blocks, block, nonce, nonce);
    return block;
}

struct block *account_add_block(struct account *account, uint64_t nonce, uint64_t address,
                                const struct binary *binary)
{
    struct block *block = account_find_block(account, nonce);

    if (block)
        return block;
    block = memory_alloc(1, sizeof(*block));
    *block = (struct block){.nonce = nonce, .address = address, .binary = binary};
    LL_PREPEND(account->blocks, block);
    return block;
}

void account_remove_block(struct account *account, struct block *block)
{
    LL_DELETE(account->blocks, block);
    baseline_clear(&block->baseline);
    free(block);
}

static int read_memory(void *pid, uint64_t address, uint32_t page, void *into, size_t size)
{
    (void)page;
    return proc_read_memory(*(pid_t *)pid, address, into, size);
}

int block_read(pid_t pid, uint64_t address, uint64_t nonce, uint32_t parts,
               struct snapshot **snapshot)
{
    return snapshot_read_live(&(struct block_source){read_memory, &pid, address}, nonce, parts,
                              snapshot);
}

void account_note_script(const struct processes *processes, struct account *account,
                         const struct snapshot *snapshot)
{
    char *script = processes->by & BY_SCRIPT ? decode_script(snapshot) : NULL;

    if (script) {
        free(account->script);
        account->script = script;
    }
    account->worker = snapshot->header.flags & VMT_BLOCK_WORKER;
}

static const char *script_of(const struct account *account)
{
    return account->worker && account->ancestor_script ? account->ancestor_script : account->script;
}

void account_note_ancestor(const struct processes *processes, struct account *account,
                           pid_t ancestor)
{
    const struct account *found = account_find(processes, ancestor);

    if (found && script_of(found) && !account->ancestor_script)
        account->ancestor_script = memory_strdup(script_of(found));
}

void accounts_trace_ancestors(const struct processes *processes)
{
    FOR_EACH_ACCOUNT (processes) {
        pid_t pid = account->pid;

        for (int i = 0; account->worker && !account->ancestor_script && i < GENERATIONS_LIMIT;
             i++) {
            const struct account *ancestor;

            pid = pid ? proc_parent(pid) : 0;
            ancestor = account_find(processes, pid);
            if (ancestor && !ancestor->worker)
                account_note_ancestor(processes, account, pid);
        }
    }
}

struct key account_key(const struct processes *processes, const struct account *account)
{
    return processes_key(processes, account->pid, &account->cgroup, script_of(account));
}
