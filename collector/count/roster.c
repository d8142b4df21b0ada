#include "count/roster.h"

#include <stdlib.h>
#include <string.h>
#include <utlist.h>

#include "count/decode.h"
#include "target/cgroup.h"
#include "target/proc.h"

#define GENERATIONS_LIMIT 32

struct process *roster_find(const struct roster *roster, pid_t pid)
{
    struct process *process;

    HASH_FIND_INT(roster->processes, &pid, process);
    return process;
}

struct process *roster_admit(struct roster *roster, pid_t pid)
{
    struct process *process = roster_find(roster, pid);

    if (process || !(process = calloc(1, sizeof(*process))))
        return process;
    process->pid = pid;
    HASH_ADD_INT(roster->processes, pid, process);
    roster->admitted++;
    return process;
}

void roster_remove(struct roster *roster, struct process *process)
{
    HASH_DEL(roster->processes, process);
    while (process->blocks)
        process_remove_block(process, process->blocks);
    free(process->cgroup);
    free(process->script);
    free(process->ancestor_script);
    free(process);
}

void roster_clear(struct roster *roster)
{
    struct process *process, *next;

    HASH_ITER (hh, roster->processes, process, next)
        roster_remove(roster, process);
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

    if (block || !(block = malloc(sizeof(*block))))
        return block;
    *block = (struct block){.nonce = nonce, .address = address, .binary = binary};
    LL_PREPEND(process->blocks, block);
    return block;
}

void process_remove_block(struct process *process, struct block *block)
{
    LL_DELETE(process->blocks, block);
    snapshot_clear(&block->baseline);
    free(block);
}

/* Takes `text`; NULL leaves the name as it was. */
static void rename_to(char **name, char *text)
{
    if (text) {
        free(*name);
        *name = text;
    }
}

void roster_note_cgroup(const struct roster *roster, struct process *process, uint64_t id)
{
    char name[PATH_MAX];

    if (!(roster->by & BY_CGROUP) || (process->cgroup && (!id || id == process->cgroup_id)))
        return;
    cgroup_name(id, process->pid, name);
    rename_to(&process->cgroup, strdup(name));
    process->cgroup_id = id;
}

void roster_note_script(const struct roster *roster, struct process *process,
                        const struct snapshot *snapshot)
{
    if (!(roster->by & BY_SCRIPT))
        return;
    rename_to(&process->script, decode_script(snapshot));
    process->worker = snapshot->block->flags & VMT_BLOCK_WORKER;
}

static const char *script_of(const struct process *process)
{
    return process->worker && process->ancestor_script ? process->ancestor_script : process->script;
}

void roster_note_ancestor(const struct roster *roster, struct process *process, pid_t ancestor)
{
    const struct process *found = roster_find(roster, ancestor);

    if (found && script_of(found) && !process->ancestor_script)
        process->ancestor_script = strdup(script_of(found));
}

void roster_trace_ancestors(const struct roster *roster)
{
    for (struct process *process = roster->processes; process; process = process->hh.next) {
        pid_t pid = process->pid;

        for (int i = 0; process->worker && !process->ancestor_script && i < GENERATIONS_LIMIT;
             i++) {
            const struct process *ancestor;

            pid = pid ? proc_parent(pid) : 0;
            ancestor = roster_find(roster, pid);
            if (ancestor && !ancestor->worker)
                roster_note_ancestor(roster, process, pid);
        }
    }
}

struct key roster_key(const struct roster *roster, const struct process *process)
{
    return (struct key){
        .by = roster->by & (BY_PROCESS | BY_CGROUP | BY_SCRIPT),
        .pid = (uint32_t)process->pid,
        .cgroup = process->cgroup,
        .script = script_of(process),
    };
}
