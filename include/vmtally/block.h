/* The counter block, layout 2: the memory in which one process counts for the batched lane.
 *
 * A block is a one-page header and the segments that it lists. A segment holds records, which are
 * only ever appended. Counts only grow, so a reader takes snapshots and subtracts. Every byte
 * below a segment's `size` has been touched, so BPF can read it without a page fault.
 *
 * Released interpreters write this, so no field may move. Add a field at the end of a record, or
 * a new kind of record or part: readers accept longer records, and skip what they do not know. */
#ifndef VMTALLY_BLOCK_H
#define VMTALLY_BLOCK_H

#include "wants.h"

#define VMT_BLOCK_MAGIC 0x796c6c61746d76ULL /* "vmtally" */
#define VMT_LAYOUT_VERSION 2

/* The ELF section that holds the address of the process's block, or 0. */
#define VMT_ANCHOR_SECTION ".vmtally.anchor"

#define VMT_PAGE 4096
#define VMT_TEXT_LIMIT 4096 /* bytes of one text, with its NUL */

/* Records refer to each other by segment and offset. The reference 0 means none. */
#define VMT_SEGMENTS 128
#define VMT_SEGMENT_LIMIT (4U << 20)
#define VMT_REFERENCE(segment, offset) (((segment) + 1) * VMT_SEGMENT_LIMIT + (offset))
#define VMT_SEGMENT_OF(reference) ((reference) / VMT_SEGMENT_LIMIT - 1)
#define VMT_OFFSET_OF(reference) ((reference) % VMT_SEGMENT_LIMIT)
#define VMT_FIRST_PAGE(segment) (VMT_REFERENCE(segment, 0) / VMT_PAGE) /* 0 is the header's */

/* Each segment belongs to one part. Every part but the first is freed when nobody wants it any
 * more, and a collector copies only the parts that it has asked for. */
enum vmt_part { VMT_PART_MAIN, VMT_PART_PAIRS, VMT_PART_REGIONS, VMT_PART_ROWS, VMT_PART_COUNT };
#define VMT_PARTS_LIMIT 16
#define VMT_PART(ID) (1U << VMT_PART_##ID)

struct vmt_segment {
    __u64 address; /* page-aligned; 0 if the entry is unused */
    __u32 size;    /* bytes in use */
    __u32 part;
};

enum vmt_block_flag {
    VMT_BLOCK_WORKER = 1,    /* a multiprocessing worker: its parent's script applies */
    VMT_BLOCK_ROWS_FULL = 2, /* some counts have no site; totals are unaffected */
    VMT_BLOCK_MISSED_INTERPRETERS = 0x100, /* some have run without the agent */
    VMT_BLOCK_DISTURBED = 0x200,    /* `short_of` is the program's doing; memory was not lacking */
    VMT_BLOCK_UNSEEN_TASKS = 0x400, /* it is of regions' time, as tasks were switched unseen */
};

struct vmt_block {
    __u64 magic;
    __u32 version;
    __u32 size;    /* of this header */
    __u64 nonce;   /* never 0; new for each block, and in a forked child */
    __u64 born_ns; /* CLOCK_MONOTONIC when the nonce was chosen */

    __u32 flags;           /* enum vmt_block_flag */
    __u32 script;          /* text: the script's path, the -m module, "-c" or "-" */
    __u32 moves;           /* odd while sys._stats_clear() takes counts out of regions */
    __u32 switches;        /* changes before and after any writer changes its region */
    __u32 inherited_parts; /* bits: in a forked child, parts that still hold the parent's counts */
    char python[20];       /* the version that this process runs */

    struct vmt_wants asked;    /* by anyone, as the process last saw it */
    struct vmt_wants served;   /* what this process can do; the binary may declare more */
    struct vmt_wants short_of; /* wants that have lost counts for lack of memory */
    struct vmt_wants events;   /* the events that are on now, for anyone and in either lane */
    __u16 switched_on[VMT_WANTS_LIMIT]; /* by event: how often it has been switched on */

    __u32 frees[VMT_PARTS_LIMIT]; /* by part: how often it has been freed */
    struct vmt_segment segments[VMT_SEGMENTS];

    /* A header may end here. These stay 0 without the want LIGHT. */
    __u64 light_ns;  /* the CPU time that bursts stand for */
    __u64 burst_ns;  /* of that, in them */
    __u64 thinnings; /* changes of the weight of VMT_WANTS_THINNED, which begins as 1 */
};

enum vmt_record_kind {
    VMT_RECORD_TALLY = 1,
    VMT_RECORD_PAIRS,
    VMT_RECORD_TEXT,
    VMT_RECORD_FUNCTION,
    VMT_RECORD_SITE,
    VMT_RECORD_CHECKPOINT,
    VMT_RECORD_SHARES,
    VMT_RECORD_PROGRAM, /* a text after the script: CPython's file, for the agent */
    VMT_RECORD_THREAD,
    VMT_RECORD_CALL,
    VMT_RECORD_LINES,
    VMT_RECORD_LINE_SITES,
    VMT_RECORD_HELD,
    VMT_RECORD_PRIVATE = 0x100, /* this and all above: the process's own book-keeping */
};

struct vmt_record {
    __u32 kind;
    __u32 size; /* a multiple of 8, this header included */
};

/* A tally has a count for each declared slot, and a pairs record one for each two declared
 * opcodes, as [previous][next]. A process's totals are the sums of these tables. Each has one
 * writer, so no increment is atomic. */
struct vmt_table {
    struct vmt_record record;
    __u64 counts[];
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

struct vmt_thread_record {
    struct vmt_record record;
    __u64 tid;  /* in the process's own PID namespace. The low half is 0 for a pool of threads. */
    __u32 name; /* text, or 0 if none is known. It can change. */
    __u32 padding;
};

#define VMT_DEPTH_LIMIT 1024 /* of the frames that are kept, from the outermost */

/* A function as it was reached: on which thread, and from which line of which other call. The calls
 * form a tree, and each is appended after its caller. */
struct vmt_call {
    struct vmt_record record;
    __u32 function; /* 0 if no Python code was running */
    __u32 thread;   /* 0 unless BY_THREAD is wanted */
    __u32 caller;   /* a call; 0 for an outermost frame */
    __s32 line;     /* the caller's */
    __u32 depth;    /* 1 for an outermost frame; 0 unless BY_STACK is wanted */
    __u32 cut;      /* 1 if frames between the caller and this one may have been left out */
};

/* The part of one slot's count that came from one place. It grows before the tally does. */
struct vmt_site {
    struct vmt_record record;
    __u32 tally;
    __u32 slot;
    __u32 function; /* a function or a call; 0 if no Python code was running */
    __s32 line;     /* 0 unless BY_LINE is wanted and the instruction has a line */
    __u32 detail;   /* text; 0 unless BY_DETAIL is wanted and there is one */
    __u32 region;   /* text; 0 outside any region, and unless REGIONS is wanted */
    __u64 count;
};

struct vmt_lines {
    struct vmt_record record;
    __u32 length;
    __u32 padding;
    __s32 lines[]; /* and then the process's own book-keeping */
};

/* Stands for a site, with no detail and no region, at each of a function's lines. */
struct vmt_line_sites {
    struct vmt_record record;
    __u32 tally;
    __u32 slot;
    __u32 function;
    __u32 lines;
    __u64 counts[];
};

#define VMT_EPOCHS 16

/* The sampled memory that one place holds. It lies among the rows, and is the one count that falls.
 *
 * `since` says for how long the place has held that much: what is freed is taken from the latest
 * epochs, whichever block it was. Epochs double in length as time goes on. */
struct vmt_held {
    struct vmt_record record;
    __u64 began_ns; /* CLOCK_MONOTONIC at the start of the first epoch */
    __u32 function; /* these three as in a site */
    __s32 line;
    __u32 region;
    __u32 padding;
    __u64 epoch_bits; /* an epoch is 2**this nanoseconds */
    __u64 bytes;
    __u64 since[VMT_EPOCHS];
};

/* A region has no tables of its own. On entering one, a writer copies its table to a checkpoint.
 * On leaving, it adds the table's growth to the region's shares, one at a time. So a region's
 * count is its shares, plus the growth since any checkpoint that is open for it.
 *
 * A process can be killed between two shares. So that no growth then counts twice, each share has
 * a phase bit that the same store flips: it holds the growth if its phase is not the checkpoint's.
 */
#define VMT_PHASE 1U

struct vmt_checkpoint {
    struct vmt_record record;
    __u32 table; /* a tally or a pairs record */
    __u32 open;  /* the region's name, a text, with the phase in its low bit; or 0 */
    __u64 counts[];
};

struct vmt_shares {
    struct vmt_record record;
    __u32 checkpoint;
    __u32 region; /* text */
    __u32 length;
    __u32 first_slot; /* what index 0 of the table stands for */
    __u32 next;       /* these two are the process's own book-keeping */
    __u32 kept;
    __u64 shares[]; /* count << 1 | phase; then as many __u32, their indices in the table */
};

_Static_assert(sizeof(__u64) == 8 && sizeof(__u32) == 4, "counter widths");
_Static_assert(sizeof(struct vmt_block) == 2848, "block header layout");
_Static_assert(sizeof(struct vmt_function) == 24, "function layout");
_Static_assert(sizeof(struct vmt_site) == 40, "site layout");
_Static_assert(sizeof(struct vmt_thread_record) == 24, "thread layout");
_Static_assert(sizeof(struct vmt_call) == 32, "call layout");
_Static_assert(sizeof(struct vmt_lines) == 16, "lines layout");
_Static_assert(sizeof(struct vmt_line_sites) == 24, "line sites layout");
_Static_assert(sizeof(struct vmt_held) == 176, "held layout");
_Static_assert(sizeof(struct vmt_checkpoint) == 16, "checkpoint layout");
_Static_assert(sizeof(struct vmt_shares) == 32, "shares layout");

#endif
