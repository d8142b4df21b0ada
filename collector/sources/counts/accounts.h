/* What the ledger keeps for each process that counts: its blocks, and the names of their rows. */
#ifndef SOURCES_COUNTS_ACCOUNTS_H
#define SOURCES_COUNTS_ACCOUNTS_H

#include "elf/binary.h"
#include "layout/decode.h"
#include "process/processes.h"
#include "sources/counts/delay.h"

/* A process has one, but for the moment in which we have yet to hear that it has changed. */
struct block {
    uint64_t nonce; /* a random number, which tells it from every other */
    uint64_t address;
    const struct binary *binary;
    struct baseline baseline;
    uint64_t round; /* the last reading in which it was accounted for */
    struct block *next;
};

struct account {
    pid_t pid;
    /* These go with the block, which may be read after the process has moved on. */
    struct cgroup_name cgroup;
    char *script;
    char *ancestor_script;
    bool worker;
    bool lacking; /* it did not provide all our wants when it last announced itself */
    bool dropped; /* it has had a block whose baseline could not be read */
    bool gone;    /* it had ended when counting was about to begin */
    struct delay delay;
    uint64_t hits[VMT_COUNTED_PROBES]; /* those already taken */
    struct block *blocks;
};

/* The body may close `account`, but no other. */
#define FOR_EACH_ACCOUNT(list)                                                                     \
    for (struct process *each = (list)->table, *next; each && (next = each->hh.next, true);        \
         each = next)                                                                              \
        for (struct account *account = each->account; account; account = NULL)

/* These two find or add. */
struct account *account_open(struct processes *processes, pid_t pid);
struct block *account_add_block(struct account *account, uint64_t nonce, uint64_t address,
                                const struct binary *binary);

struct account *account_find(const struct processes *processes, pid_t pid);
struct block *account_find_block(const struct account *account, uint64_t nonce);

void account_close(struct processes *processes, struct account *account);
void account_remove_block(struct account *account, struct block *block);

/* Whether any block is of this binary. */
bool accounts_use(const struct processes *processes, const struct binary *binary);

void account_note_script(const struct processes *processes, struct account *account,
                         const struct snapshot *snapshot);
void account_note_ancestor(const struct processes *processes, struct account *account,
                           pid_t ancestor);

/* Finds the ancestors of processes that were running before BPF could tell us. */
void accounts_trace_ancestors(const struct processes *processes);

struct key account_key(const struct processes *processes, const struct account *account);

/* As snapshot_read_live(), from the process's memory. */
int block_read(pid_t pid, uint64_t address, uint64_t nonce, uint32_t parts,
               struct snapshot **snapshot);

#endif
