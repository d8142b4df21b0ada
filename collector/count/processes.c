#include "count/processes.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <utlist.h>

#include "base/memory.h"
#include "base/proc.h"

#define GENERATIONS_LIMIT 32

struct process *processes_find(const struct processes *processes, pid_t pid)
{
    struct process *process;

    HASH_FIND_INT(processes->table, &pid, process);
    return process;
}

struct process *processes_admit(struct processes *processes, pid_t pid)
{
    struct process *process = processes_find(processes, pid);

    if (process)
        return process;
    process = memory_alloc(1, sizeof(*process));
    process->pid = pid;
    HASH_ADD_INT(processes->table, pid, process);
    processes->admitted++;
    return process;
}

bool processes_use(const struct processes *processes, const struct binary *binary)
{
    for (const struct process *process = processes->table; process; process = process->hh.next) {
        for (const struct block *block = process->blocks; block; block = block->next) {
            if (block->binary == binary)
                return true;
        }
    }
    return false;
}

void processes_remove(struct processes *processes, struct process *process)
{
    HASH_DEL(processes->table, process);
    while (process->blocks)
        process_remove_block(process, process->blocks);
    free(process->cgroup);
    free(process->script);
    free(process->ancestor_script);
    free(process);
}

void processes_clear(struct processes *processes)
{
    struct process *process, *next;

    HASH_ITER (hh, processes->table, process, next)
        processes_remove(processes, process);
}

struct block *process_find_block(const struct process *process, uint64_t nonce)
{
    struct block *block;

    LL_SEARCH_SCALAR(process->blocks, block, nonce, nonce);
    return block;
}

struct block *process_add_block(struct process *process, uint64_t nonce, uint64_t address,
                                const struct binary *binary)
{
    struct block *block = process_find_block(process, nonce);

    if (block)
        return block;
    block = memory_alloc(1, sizeof(*block));
    *block = (struct block){.nonce = nonce, .address = address, .binary = binary};
    LL_PREPEND(process->blocks, block);
    return block;
}

void process_remove_block(struct process *process, struct block *block)
{
    LL_DELETE(process->blocks, block);
    baseline_clear(&block->baseline);
    free(block);
}

static int read_memory(void *pid, uint64_t address, uint32_t page, void *into, size_t size)
{
    (void)page;
    return proc_read_memory(*(pid_t *)pid, address, into, size);
}

int process_read_block(pid_t pid, uint64_t address, uint64_t nonce, uint32_t parts,
                       struct snapshot **snapshot)
{
    return snapshot_read_live(&(struct block_source){read_memory, &pid, address}, nonce, parts,
                              snapshot);
}

/* Takes `text`; NULL leaves the name as it was. */
static void rename_to(char **name, char *text)
{
    if (text) {
        free(*name);
        *name = text;
    }
}

void processes_note_cgroup(const struct processes *processes, struct process *process, uint64_t id)
{
    char name[PATH_MAX];

    if (!(processes->by & BY_CGROUP) || (process->cgroup && (!id || id == process->cgroup_id)))
        return;
    targets_name_cgroup(processes->targets, id, process->pid, name);
    /* Without BPF we may hear of a process only after its end. Few leave COMMAND's cgroup. */
    if (!id && !proc_is_running(process->pid))
        targets_name_cgroup(processes->targets, 0, getpid(), name);
    rename_to(&process->cgroup, memory_strdup(name));
    process->cgroup_id = id;
}

void processes_note_script(const struct processes *processes, struct process *process,
                           const struct snapshot *snapshot)
{
    if (!(processes->by & BY_SCRIPT))
        return;
    rename_to(&process->script, decode_script(snapshot));
    process->worker = snapshot->header.flags & VMT_BLOCK_WORKER;
}

static const char *script_of(const struct process *process)
{
    return process->worker && process->ancestor_script ? process->ancestor_script : process->script;
}

void processes_note_ancestor(const struct processes *processes, struct process *process,
                             pid_t ancestor)
{
    const struct process *found = processes_find(processes, ancestor);

    if (found && script_of(found) && !process->ancestor_script)
        process->ancestor_script = memory_strdup(script_of(found));
}

void processes_trace_ancestors(const struct processes *processes)
{
    for (struct process *process = processes->table; process; process = process->hh.next) {
        pid_t pid = process->pid;

        for (int i = 0; process->worker && !process->ancestor_script && i < GENERATIONS_LIMIT;
             i++) {
            const struct process *ancestor;

            pid = pid ? proc_parent(pid) : 0;
            ancestor = processes_find(processes, pid);
            if (ancestor && !ancestor->worker)
                processes_note_ancestor(processes, process, pid);
        }
    }
}

struct key processes_key(const struct processes *processes, const struct process *process)
{
    return (struct key){
        .by = processes->by & (BY_PROCESS | BY_CGROUP | BY_SCRIPT),
        .pid = (uint32_t)process->pid,
        .cgroup = process->cgroup,
        .script = script_of(process),
    };
}
