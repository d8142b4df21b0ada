/* The accounts of a run. Each block's counts go into the result exactly once: when the
 * block is retired, or when a result is taken, which moves the block's baseline up. */
#ifndef SOURCES_COUNTS_LEDGER_H
#define SOURCES_COUNTS_LEDGER_H

#include "sources/counts/accounts.h"
#include "sources/counts/gaps.h"
#include "sources/counts/interpreters.h"
#include "sources/counts/kernel.h"
#include "target/binaries.h"

#define NONCES_LIMIT 256

struct ledger {
    /* Set by the owner before anything else. */
    struct decode_options decoding;
    bool needs_blocks; /* false if every selected counter comes from the per-event lane */
    struct feed feed;
    struct kernel *kernel; /* NULL without BPF */
    const struct binaries *binaries;
    struct result *const *result; /* what has been counted and not yet taken */
    struct processes *processes;
    struct interpreters interpreters;

    struct gaps gaps;
    uint64_t from_ns;              /* when the time of the next result began */
    uint64_t nonces[NONCES_LIMIT]; /* of the first blocks in the result */
    size_t nonce_count;
    bool counting;
    bool has_counted; /* any process */
    uint64_t round;
    struct drops drops; /* those already reported */
};

/* Finds or opens a process's account. `cgroup` is 0 if BPF has not told us. */
struct account *ledger_open_account(struct ledger *ledger, pid_t pid, uint64_t cgroup);

/* Enters a process that BPF may never hear from, and takes its baseline. Silent. */
int ledger_register(struct ledger *ledger, const struct binary *binary, pid_t pid, uint64_t anchor);

/* A gap in a block's counts, which matters only if they are being used. */
void ledger_note_gap(struct ledger *ledger, enum gap gap, pid_t pid);

void ledger_notice(struct ledger *ledger, const struct notice *notice);

/* Whether a process that has announced itself has not seen all that we ask of it. */
bool ledger_is_lacking(struct ledger *ledger, const struct notice *notice);

/* Waits for processes that are behind (see delay.h), and starts counting. What came while the
 * probes were being placed is left out. */
void ledger_begin(struct ledger *ledger);

/* Brings `result` and `gaps` up to date. The `last` reading settles for less. */
void ledger_read(struct ledger *ledger, bool last);

void ledger_release(struct ledger *ledger);

#endif
