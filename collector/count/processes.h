/* The target processes that are alive, with their blocks and the names that rows need. */
#ifndef COUNT_PROCESSES_H
#define COUNT_PROCESSES_H

#include <stdbool.h>

#include "base/hash.h"
#include "count/lateness.h"
#include "elf/binary.h"
#include "layout/decode.h"
#include "model/key.h"
#include "target/targets.h"

/* A process has one, but for the moment in which we have yet to hear that it has changed. */
struct block {
    uint64_t nonce;
    uint64_t address;
    const struct binary *binary;
    struct baseline baseline;
    uint64_t round; /* the last reading in which it was accounted for */
    struct block *next;
};

struct process {
    pid_t pid;
    uint64_t cgroup_id;
    char *cgroup;
    char *script;
    char *ancestor_script;
    bool worker;
    bool lacking; /* it did not provide all our wants when it last announced itself */
    bool dropped; /* it has had a block whose baseline could not be read */
    bool gone;    /* it had ended when counting was about to begin */
    struct lateness lateness;
    uint64_t hits[VMT_COUNTED_PROBES]; /* those already taken */
    struct block *blocks;
    UT_hash_handle hh;
};

/* Start from {by, targets}. */
struct processes {
    unsigned by; /* names that no key needs are not looked up */
    const struct targets *targets;
    struct process *table;
    uint64_t admitted;
};

/* These two find or add. */
struct process *processes_admit(struct processes *processes, pid_t pid);
struct block *process_add_block(struct process *process, uint64_t nonce, uint64_t address,
                                const struct binary *binary);

struct process *processes_find(const struct processes *processes, pid_t pid);
struct block *process_find_block(const struct process *process, uint64_t nonce);

/* As snapshot_read_live(), from the process's memory. */
int process_read_block(pid_t pid, uint64_t address, uint64_t nonce, uint32_t parts,
                       struct snapshot **snapshot);

/* Whether a block is of this binary. */
bool processes_use(const struct processes *processes, const struct binary *binary);

void processes_remove(struct processes *processes, struct process *process);
void process_remove_block(struct process *process, struct block *block);
void processes_clear(struct processes *processes);

/* `id` is 0 if BPF has not told us. */
void processes_note_cgroup(const struct processes *processes, struct process *process, uint64_t id);
void processes_note_script(const struct processes *processes, struct process *process,
                           const struct snapshot *snapshot);
void processes_note_ancestor(const struct processes *processes, struct process *process,
                             pid_t ancestor);

/* Finds the ancestors of processes that were running before BPF could tell us. */
void processes_trace_ancestors(const struct processes *processes);

struct key processes_key(const struct processes *processes, const struct process *process);

#endif
