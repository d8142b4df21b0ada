/* The counter block: the memory in which one process counts for the batched lane.
 *
 * A block is a header followed by records that are only ever appended, and that
 * refer to each other by their offset in the block (0 for none). Its counts are
 * cumulative, so a reader takes snapshots and subtracts. A process has one block
 * while anything is wanted of it, and frees it afterwards. Every byte below
 * `size` has been touched, so BPF can read it without a page fault. */
#ifndef VMTALLY_BLOCK_H
#define VMTALLY_BLOCK_H

#include <linux/types.h>

#include "catalogue.h"

#define VMT_BLOCK_MAGIC 0x796c6c61746d76ULL /* "vmtally" */
#define VMT_LAYOUT_VERSION 1

#define VMT_BLOCK_LIMIT (64U << 20) /* bytes of all records */
#define VMT_ROWS_LIMIT (8U << 20)   /* of those, text, functions and sites */
#define VMT_TEXT_LIMIT 4096         /* bytes of one text, with its NUL */

/* The ELF section that holds the address of the process's block, or 0. */
#define VMT_ANCHOR_SECTION ".vmtally.anchor"

#define VMT_OPCODES 256
#define VMT_FAMILIES 16
#define VMT_FAILURE_KINDS 36
#define VMT_GENERATIONS 3

enum vmt_block_flag {
    VMT_BLOCK_WORKER = 1,    /* a multiprocessing worker: its parent's script applies */
    VMT_BLOCK_ROWS_FULL = 2, /* some hits have no site; totals are unaffected */
};

struct vmt_block {
    __u64 magic;
    __u32 version;
    __u32 size;     /* bytes in use, this header included */
    __u64 nonce;    /* never 0; new for each block, and in a forked child */
    __u64 born_ns;  /* CLOCK_MONOTONIC when the nonce was chosen */
    __u32 flags;    /* enum vmt_block_flag */
    __u32 script;   /* text: the script's path, the -m module, "-c" or "-" */
    __u32 tables;   /* tally and pairs records; a snapshot with fewer has lost totals */
    __u32 failures; /* times that the VM lacked the memory to count something */
    __u32 moves;    /* odd while sys._stats_clear() or _stats_dump() moves counts */
    __u32 counting; /* the wants being counted now */
    __u32 events;   /* the events that are on now, for anyone and in either lane */
    __u32 padding;
    __u32 switched_on[32]; /* by event: how often it has been switched on */
};

enum vmt_record_kind {
    VMT_RECORD_TALLY = 1,
    VMT_RECORD_PAIRS,
    VMT_RECORD_TEXT,
    VMT_RECORD_FUNCTION,
    VMT_RECORD_SITE,
};

struct vmt_record {
    __u32 kind;
    __u32 size; /* a multiple of 8, this header included */
};

#define VMT_AS_FIELD(field, ...) __u64 field;

struct vmt_family_counts {
    __u64 success;
    __u64 failure;
    __u64 deopt;
    __u64 hit;     /* only hits that do not follow from executions and misses */
    __u64 entered; /* the generic form was reached from its instrumented form */
    __u64 failure_kinds[VMT_FAILURE_KINDS];
    __u64 miss_reasons[VMT_MISS_REASON_COUNT];
};

/* What the VM increments. vmt_counters_visit() turns it into named counters.
 * A slot is an index into this structure, seen as an array. */
struct vmt_counts {
    __u64 probes[VMT_COUNTED_PROBES];
    struct vmt_frame_counts {
        VMT_FRAME_COUNTERS(VMT_AS_FIELD)
    } frame;
    struct vmt_object_counts {
        VMT_OBJECT_COUNTERS(VMT_AS_FIELD)
    } object;
    struct vmt_gc_counts {
        VMT_GC_COUNTERS(VMT_AS_FIELD)
        VMT_GC_BUCKETS(VMT_AS_FIELD)
    } gc[VMT_GENERATIONS];
    __u64 misses[VMT_OPCODES];
    struct vmt_family_counts families[VMT_FAMILIES];
};

#define VMT_SLOT(member) (__builtin_offsetof(struct vmt_counts, member) / sizeof(__u64))
#define VMT_SLOTS (sizeof(struct vmt_counts) / sizeof(__u64))

struct vmt_pair_counts {
    __u64 counts[VMT_OPCODES][VMT_OPCODES]; /* [previous][next] */
};

/* The counts of one interpreter in one region. A process's total is the sum of
 * its tallies. sys._stats_clear() moves counts out of the regions' tallies, so
 * subtract a baseline from sums, not record by record. */
struct vmt_tally {
    struct vmt_record record;
    __u32 region; /* text; 0 outside any region, and unless REGIONS is wanted */
    __u32 pairs;  /* pairs record, once OPCODES has been wanted */
    struct vmt_counts counts;
};

struct vmt_pairs {
    struct vmt_record record;
    struct vmt_pair_counts counts;
};

struct vmt_text {
    struct vmt_record record;
    char bytes[]; /* UTF-8, NUL-terminated */
};

struct vmt_function {
    struct vmt_record record;
    __u32 file; /* text */
    __u32 name; /* text: the qualified name */
    __s32 first_line;
    __u32 padding;
};

/* The share of one slot of one tally that came from one place. */
struct vmt_site {
    struct vmt_record record;
    __u32 tally;
    __u32 slot;
    __u32 function; /* 0 if no Python code was running */
    __s32 line;     /* 0 unless BY_LINE is wanted and the instruction has a line */
    __u32 detail;   /* text; 0 unless BY_DETAIL is wanted and there is one */
    __u32 padding;
    __u64 count;
};

_Static_assert(sizeof(__u64) == 8 && sizeof(__u32) == 4, "counter widths");
_Static_assert(sizeof(struct vmt_block) == 192, "block header layout");
_Static_assert(VMT_SLOTS == 1145, "slot layout");
_Static_assert(sizeof(struct vmt_function) == 24, "function layout");
_Static_assert(sizeof(struct vmt_site) == 40, "site layout");
_Static_assert(VMT_WANT_COUNT <= 32, "wants fit a 32-bit mask");

#endif
