/* The target processes that are alive, with their blocks and the names that rows need. */
#ifndef COUNT_ROSTER_H
#define COUNT_ROSTER_H

#include <stdbool.h>
#include <uthash.h>

#include "count/snapshot.h"
#include "model/key.h"
#include "target/binary.h"

/* A process has one, but for the moment in which we have yet to hear that it has changed. */
struct block {
    uint64_t nonce;
    uint64_t address;
    const struct binary *binary;
    struct snapshot baseline; /* what it held when its counts were last taken */
    uint64_t round;           /* the last reading in which it was accounted for */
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
    uint64_t hits[VMT_COUNTED_PROBES]; /* those already taken */
    struct block *blocks;
    UT_hash_handle hh;
};

/* Start from {by}. */
struct roster {
    unsigned by; /* names that no key needs are not looked up */
    struct process *processes;
    uint64_t admitted;
};

/* These two find or add. NULL without memory. */
struct process *roster_admit(struct roster *roster, pid_t pid);
struct block *process_add_block(struct process *process, uint64_t nonce, uint64_t address,
                                const struct binary *binary);

struct process *roster_find(const struct roster *roster, pid_t pid);
struct block *process_find_block(const struct process *process, uint64_t nonce);

void roster_remove(struct roster *roster, struct process *process);
void process_remove_block(struct process *process, struct block *block);
void roster_clear(struct roster *roster);

/* `id` is 0 if BPF has not told us. */
void roster_note_cgroup(const struct roster *roster, struct process *process, uint64_t id);
void roster_note_script(const struct roster *roster, struct process *process,
                        const struct snapshot *snapshot);
void roster_note_ancestor(const struct roster *roster, struct process *process, pid_t ancestor);

/* Finds the ancestors of processes that were running before BPF could tell us. */
void roster_trace_ancestors(const struct roster *roster);

struct key roster_key(const struct roster *roster, const struct process *process);

#endif
