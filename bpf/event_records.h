/* The records that events.bpf.c sends to the collector. Each begins with its kind. */
#ifndef EVENT_RECORDS_H
#define EVENT_RECORDS_H

#include <linux/types.h>

#include <vmtally/regions.h>
#include <vmtally/sampled.h>

#include "monitor_records.h"

#define EVENTS_RING_BYTES (8U << 20)
#define EVENT_DEPTH 512
#define EVENT_UNITS 10   /* the longest instruction of 3.12, with its caches */
#define CODES_KEPT 65536 /* the collector keeps the latest so many code objects */
#define CODE_PIECE_BYTES 16384
#define CODE_NAME_LENGTH 4096 /* characters */
#define CODE_TABLE_BYTES (2U << 20)
#define ARGUMENTS_SIZE 4096

enum record_kind { RECORD_EVENT, RECORD_CODE, RECORD_PYTHON, RECORD_PROCESS, RECORD_ABSENT };

/* A moment at which BPF runs. One trigger can interrupt another, so each has its own scratch. */
enum trigger { TRIGGER_TICK, TRIGGER_FORK, TRIGGERS };

/* A process from one exec to the next. Neither a reused PID nor an exec leaves this the same. */
struct program_id {
    __u64 started_ns;
    __u32 pid;
    __u32 execs;
};

enum event_flag {
    EVENT_IS_LOST = 1 << 0,         /* its frames could not be read */
    EVENT_IS_CUT = 1 << 1,          /* there are more frames than EVENT_DEPTH */
    EVENT_IS_FIRST_THREAD = 1 << 2, /* of its process */
    EVENT_IS_ACTIVE = 1 << 3,       /* the thread holds the GIL, or would if there were one */
    EVENT_HOLDS_GIL = 1 << 4,
    EVENT_COLLECTS = 1 << 5,
    EVENT_GC_IS_UNSURE = 1 << 6,  /* the collection of EVENT_COLLECTS may be another thread's */
    EVENT_IS_COUNTING = 1 << 7,   /* in vmtally's own code */
    EVENT_IS_COMPILED = 1 << 8,   /* the JIT's code may be running, which keeps no instruction */
    EVENT_IS_EARLY = 1 << 9,      /* the collector has made it of a python_record's `missed_ns` */
    EVENT_SEES_REGIONS = 1 << 15, /* they are wanted, and its process shows them */
};

struct frame_record {
    __u64 code; /* the number that its code_record has given it */
    __u32 unit; /* the index of its instruction */
    __u32 kind; /* enum frame_kind */
};

/* Where a thread was, and for how long. It has `depth` frames, the innermost first, and right after
 * them the name of its region. */
struct event_record {
    __u32 kind;
    __u32 trigger;
    __u64 time_ns;   /* CLOCK_MONOTONIC */
    __u64 weight_ns; /* the time that it stands for */
    struct program_id program;
    __u64 cgroup;
    __u32 tid; /* in the process's own PID namespace */
    __u32 flags;
    char thread_name[16];     /* empty if it is the same as the process's */
    __u16 units[EVENT_UNITS]; /* the innermost frame's, of which the last is its instruction */
    __u32 depth;
    __u64 region_size; /* bytes of that name, with its NUL; 0 outside any */
    struct frame_record frames[EVENT_DEPTH];
    char region_room[VMT_REGION_FULL_NAME_SIZE];
};

enum code_part { PART_FILE, PART_NAME, PART_LINES, PART_UNITS, CODE_PARTS };

/* A piece of one part of a code object. Parts and pieces come in order, and all of them before the
 * first event that names the code object. Only 3.12 sends PART_UNITS. */
struct code_record {
    __u32 kind;
    __u32 part;
    __u64 code; /* its number, from 1; none is given twice */
    __s32 first_line;
    __u32 width; /* bytes of a character */
    __u32 offset;
    __u32 total; /* bytes of the part */
    __u8 bytes[CODE_PIECE_BYTES];
};

struct path_names {
    __u32 size;
    char names[PATH_NAMES_SIZE]; /* as in a monitor_record */
};

/* A program has been found to run CPython. It comes before the program's events, and may repeat. */
struct python_record {
    __u32 kind;
    __u32 parent;
    struct program_id program;
    __u64 cpu_ns;  /* its CPU clock */
    __u32 version; /* PY_VERSION_HEX; 0 before 3.11 */
    __u32 is_readable;
    __u64 missed_ns; /* the weight of the ticks that came before this could be told */
    __u64 arguments_size;
    char arguments[ARGUMENTS_SIZE];
    struct path_names executable;
    struct path_names folder; /* the current one */
};

/* It also ends by leaving the cgroup, which it joins by being moved there. */
enum process_change { PROCESS_FORKED, PROCESS_EXECUTED, PROCESS_JOINED, PROCESS_ENDED };

/* A change in any target, with its CPU clock just afterwards. */
struct process_record {
    __u32 kind;
    __u32 change;
    struct program_id program;
    __u64 cpu_ns;
    __u32 parent;          /* of a fork */
    __u32 is_named_python; /* its executable is */
};

/* BPF cannot wait for a page that is not in memory. A read by the collector brings it in. */
struct absent_record {
    __u32 kind;
    __u32 pid;
    __u64 address;
    __u64 size;
};

_Static_assert(sizeof(struct event_record) == 104 + 16 * EVENT_DEPTH + 576, "event layout");
_Static_assert(sizeof(struct code_record) == 32 + CODE_PIECE_BYTES, "code layout");
_Static_assert(sizeof(struct python_record) == 64 + 3 * 4096, "python layout");
_Static_assert(sizeof(struct process_record) == 40, "process layout");
_Static_assert(sizeof(struct absent_record) == 24, "absent layout");

#endif
