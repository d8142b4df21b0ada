/* What sample.bpf.c and the collector share. */
#ifndef SAMPLE_H
#define SAMPLE_H

#include <linux/types.h>

#include "news_record.h"

#define SAMPLE_RING_BYTES (8U << 20)
#define SAMPLE_DEPTH 512
#define SAMPLE_CODES 65536 /* the collector keeps the latest so many code objects */
#define SAMPLE_PIECE_BYTES 16384
#define SAMPLE_NAME_LENGTH 4096 /* characters */
#define SAMPLE_TABLE_BYTES (2U << 20)
#define SAMPLE_ARGUMENTS_SIZE 4096
#define SAMPLE_UNITS 10 /* the longest instruction of 3.12, with its caches */

/* What every version of CPython has alike. The rest is in <vmtally/versions.h>. */
#define THREAD_ID_BEFORE_NATIVE_ID 8
#define STRING_COMPACT_EXTRA 16 /* more bytes before the characters, unless they are ASCII */
#define TYPE_IS_BYTES (1U << 27)
#define TYPE_IS_STRING (1U << 28)
#define THREAD_IS_BOUND 0x2
#define THREAD_IS_UNBOUND 0x4
#define THREAD_IS_ACTIVE 0x10
#define FRAME_FIRST_C_OWNER 3
#define FRAME_LAST_OWNER 4

/* A program that a process runs. Neither a reused PID nor an exec leaves it the same. */
struct sample_program {
    __u64 started_ns;
    __u32 pid;
    __u32 execs;
};

enum sample_kind { SAMPLE_PROCESS, SAMPLE_PIECE, SAMPLE_TICK, SAMPLE_ABSENT, SAMPLE_CLOCK };

struct sample_path {
    __u32 size;
    char names[NEWS_NAMES_SIZE]; /* as in a news_record */
};

/* A process has been found to run CPython. It comes before the process's ticks, and may repeat. */
struct sample_process {
    __u32 kind;
    __u32 parent;
    struct sample_program program;
    __u64 cpu_ns;  /* its CPU clock */
    __u32 version; /* PY_VERSION_HEX; 0 before 3.11 */
    __u32 is_readable;
    __u32 missed; /* ticks before it could be told what the process runs */
    __u32 arguments_size;
    char arguments[SAMPLE_ARGUMENTS_SIZE];
    struct sample_path executable;
    struct sample_path folder; /* the current one */
};

/* It also ends by leaving the cgroup, which it joins by being moved there. */
enum sample_change { CHANGE_FORK, CHANGE_EXEC, CHANGE_JOIN, CHANGE_END };

/* The CPU clock of any target, as it was just after a change. */
struct sample_clock {
    __u32 kind;
    __u32 change;
    struct sample_program program;
    __u64 cpu_ns;
    __u32 parent;          /* of a fork */
    __u32 is_named_python; /* its executable is */
};

enum sample_part { PART_FILE, PART_NAME, PART_LINES, PART_UNITS, SAMPLE_PARTS };

/* A piece of one part of a code object. Parts and pieces come in order, and all of them before the
 * first tick that names the code object. Only 3.12 sends PART_UNITS. */
struct sample_piece {
    __u32 kind;
    __u32 part;
    __u64 code; /* its number, from 1; none is given twice */
    __s32 first_line;
    __u32 width; /* bytes of a character */
    __u32 offset;
    __u32 total; /* bytes of the part */
    __u8 bytes[SAMPLE_PIECE_BYTES];
};

#define TICK_HOLDS_GIL 0x1
#define TICK_COLLECTS 0x2
#define TICK_IS_LOST 0x4 /* its place could not be read */
#define TICK_IS_CUT 0x8  /* there are more frames than SAMPLE_DEPTH */
#define TICK_IS_FIRST_THREAD 0x10
#define TICK_IS_COUNTING 0x20 /* in vmtally's own code */
#define TICK_IS_COMPILED                                                                           \
    0x40                    /* the JIT's code may be running, which does not keep its instruction */
#define TICK_IS_ACTIVE 0x80 /* it holds the GIL, or would if there were one */
#define TICK_GC_IS_UNSURE 0x100 /* the collection of TICK_COLLECTS may be another thread's */

struct sample_frame {
    __u64 code;
    __u32 unit; /* the index of its instruction */
    __u32 padding;
};

/* One sample. It ends after `depth` frames, of which the first is the innermost. */
struct sample_tick {
    __u32 kind;
    __u32 flags;
    struct sample_program program;
    __u64 cgroup;
    __u32 tid; /* in the process's own PID namespace */
    __u32 depth;
    char thread_name[16];      /* empty if it is the same as the process's */
    __u16 units[SAMPLE_UNITS]; /* the innermost frame's, of which the last is its instruction */
    __u32 periods;             /* that it stands for */
    struct sample_frame frames[SAMPLE_DEPTH];
};

/* BPF cannot wait for a page that is not in memory. A read by the collector brings it in. */
struct sample_absent {
    __u32 kind;
    __u32 pid;
    __u64 address;
    __u64 size;
};

_Static_assert(sizeof(struct sample_process) == 56 + 3 * 4096, "process layout");
_Static_assert(sizeof(struct sample_clock) == 40, "clock layout");
_Static_assert(sizeof(struct sample_piece) == 32 + SAMPLE_PIECE_BYTES, "piece layout");
_Static_assert(sizeof(struct sample_tick) == 80 + 16 * SAMPLE_DEPTH, "tick layout");
_Static_assert(sizeof(struct sample_absent) == 24, "absent layout");

#endif
