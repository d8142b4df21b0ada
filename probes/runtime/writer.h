/* A writer is whoever can count without atomic increments: an interpreter that has a GIL, or
 * else a thread. Each has its own tables and sites. When it ends, a later one goes on in them.
 *
 * Only its owner uses a writer. All functions here need the lock and an open block. */
#ifndef RUNTIME_WRITER_H
#define RUNTIME_WRITER_H

#include <vmtally/counts.h>

#include "runtime/block.h"

enum vmt_table_number { VMT_TALLY, VMT_PAIRS, VMT_TABLES };

struct vmt_writer {
    struct vmt_record record;
    /* Never NULL: what is not counted goes to tables that nobody reads. */
    struct vmt_counts *counts;
    struct vmt_pair_counts *pairs;
    uint32_t quick_events; /* the host's: a mask of those that need only a site and a slot */

    /* The rest is the runtime's. */
    struct vmt_row_cache *cache;
    struct vmt_stacks *stacks;
    struct vmt_row_sample *samples; /* by slot; NULL unless rows are sampled */
    uint64_t sites;                 /* that it has among the rows, which outlive a cache */
    uint32_t row_wants;             /* a mask; 0 if it keeps no rows */
    uint32_t row_region;            /* its region's name, as a text among the rows */
    uint32_t parts;                 /* bits: those that it refers to */
    uint32_t tables[VMT_TABLES];
    uint32_t checkpoints[VMT_TABLES];
    uint32_t region_shares; /* of the region that it is in, or 0 */
    bool forked_in_region;
    bool taken;
    struct vmt_writer *next;
};

/* For a host's thread to point at while it has no writer. Never change it. */
extern struct vmt_writer vmt_no_writer;

/* All that there are, taken or not. */
extern struct vmt_writer *vmt_writers;

/* What memory.live_bytes would have in their tallies, if it only grew. */
extern uint64_t vmt_live_bytes;

/* A new or vacant writer, or NULL for lack of memory. */
struct vmt_writer *vmt_writer_take(void);

/* Gives it a pair table, or takes that away until it is wanted again. False for lack of memory. */
bool vmt_writer_use_pairs(struct vmt_writer *writer, bool use);

/* A sum over writers. It may pass through "negative" values, modulo 2**64. */
struct vmt_totals {
    struct vmt_counts counts;
    struct vmt_pair_counts pairs;
};

/* Adds `sign` (1 or -1) times the process's counts to `totals`. */
void vmt_writers_add_up(struct vmt_totals *totals, int sign, bool with_pairs);
/* Adds `sign` times one array of counts to another. It needs neither lock nor block. */
void vmt_add_counts(void *to, const void *from, size_t size, int sign);

/* For a forked child, at any point and without the lock. */
void vmt_writers_zero(void);

static inline __u64 *vmt_table_counts(uint32_t table)
{
    return ((struct vmt_table *)vmt_at(table))->counts;
}

#endif
