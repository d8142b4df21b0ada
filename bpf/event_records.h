/* The records that events.bpf.c sends to the collector. Each begins with its kind. */
#ifndef EVENT_RECORDS_H
#define EVENT_RECORDS_H

#include <asm/unistd.h>
#include <linux/types.h>

#include <vmtally/regions.h>
#include <vmtally/sampled.h>
#include <vmtally/versions.h>

#include "monitor_records.h"

#define EVENTS_RING_BYTES (8U << 20)
#define EVENT_DEPTH 512
#define EVENT_UNITS 10   /* the longest instruction of 3.12, with its caches */
#define CODES_KEPT 65536 /* the collector keeps the latest so many code objects */
#define CODE_PIECE_BYTES 16384
#define CODE_NAME_LENGTH 4096 /* characters */
#define CODE_TABLE_BYTES (2U << 20)
#define ARGUMENTS_SIZE 4096

enum record_kind {
    RECORD_EVENT,
    RECORD_CODE,
    RECORD_PYTHON,
    RECORD_PROCESS,
    RECORD_ABSENT,
    RECORD_WAIT,
    RECORD_NATIVE, /* these two are in native_records.h */
    RECORD_MAPPING
};

/* A moment at which BPF runs. One trigger can interrupt another, so each has its own scratch. */
enum trigger {
    TRIGGER_TICK,
    TRIGGER_SWITCH,
    UNWINDING_TRIGGERS,                   /* those above make events, and those below do not */
    TRIGGER_PROCESS = UNWINDING_TRIGGERS, /* a fork, an exec or an exit */
    TRIGGER_LISTING,
    TRIGGERS
};

/* A process from one exec to the next. Neither a reused PID nor an exec leaves this the same. */
struct program_id {
    __u64 started_ns;
    __u32 pid;
    __u32 execs;
};

enum python_verdict { UNDECIDED, NOT_PYTHON, UNREADABLE_PYTHON, PYTHON };

/* Where a process keeps its CPython. */
struct cpython {
    __u64 runtime;
    __u64 code_type;
    __u64 counting_start; /* the machine code that the patched VM or the agent counts with */
    __u64 counting_end;
    __u64 regions; /* its struct vmt_region_table, or 0 */
    __u32 version; /* PY_VERSION_HEX; 0 before 3.9 */
    __u32 is_free_threaded;
    __u32 offsets[VMT_PYTHON_FIELDS];
};

enum event_flag {
    EVENT_IS_LOST = 1 << 0,         /* its frames could not be read */
    EVENT_IS_CUT = 1 << 1,          /* there are more frames than EVENT_DEPTH */
    EVENT_IS_FIRST_THREAD = 1 << 2, /* of its process */
    EVENT_IS_ACTIVE = 1 << 3,       /* the thread holds the GIL, or would if there were one */
    EVENT_HOLDS_GIL = 1 << 4,
    EVENT_COLLECTS = 1 << 5,
    EVENT_GC_IS_UNSURE = 1 << 6, /* the collection of EVENT_COLLECTS may be another thread's */
    EVENT_IS_COUNTING = 1 << 7,  /* in vmtally's own code */
    EVENT_IS_COMPILED = 1 << 8,  /* the JIT's code may be running, which keeps no instruction */
    EVENT_IS_EARLY = 1 << 9,     /* the collector has made it of a python_record's `missed_ns` */
    EVENT_IS_ASYNC = 1 << 10,    /* one of the frames is a coroutine's */
    EVENT_WAITS_FOR_GIL = 1 << 11,
    EVENT_IS_ASLEEP = 1 << 12,    /* for the collector: the thread was not runnable */
    EVENT_SEES_REGIONS = 1 << 13, /* they are wanted, and its process shows them */
};

/* A frame that C has called is an entry. It and its callees, up to the next entry, run in one call
 * of the eval loop. Any other value is a word of that call's C frame, counted from 1 at the stack
 * pointer. */
enum { NO_ENTRY, ENTRY_IS_FAR = 0xFFFE, ENTRY_HAS_NO_ADDRESS };

struct frame_record {
    __u64 code;  /* the number that its code_record has given it */
    __u32 unit;  /* the index of its instruction */
    __u16 kind;  /* enum frame_kind */
    __u16 entry; /* only if C frames are wanted */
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
    __u64 step;        /* with EVENT_IS_ASYNC: it differs for each step that an event loop runs */
    struct frame_record holder; /* with EVENT_WAITS_FOR_GIL: the holder's innermost, or zeros */
    struct frame_record frames[EVENT_DEPTH];
    char region_room[VMT_REGION_FULL_NAME_SIZE];
};

enum code_part { PART_FILE, PART_NAME, PART_LINES, PART_UNITS, CODE_PARTS };

/* A piece of one part of a code object. Parts and pieces come in order, and all of them before the
 * first event that names the code object. Only 3.11 and 3.12 send PART_UNITS. */
struct code_record {
    __u32 kind;
    __u32 part;
    __u64 code; /* its number, from 1; none is given twice */
    __s32 first_line;
    __u16 minor; /* of its CPython's version */
    __u16 width; /* bytes of a character */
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
    __u64 cpu_ns; /* its CPU clock */
    struct cpython python;
    __u64 verdict;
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

/* A wait lasts from one switch off the CPU to the next, less the time on it. BPF leaves out those
 * that are shorter than this and have no event; they are what lies between two wait_records. */
#define SHORT_WAIT_NS 500000

/* These only grow, and mean something only as differences. */
struct wait_clock {
    __u64 asleep_ns;
    __u64 ready_ns; /* runnable, without a CPU */
    __u64 count;    /* of the waits that have begun, and so the number of the latest */
    __u64 time_ns;  /* of the reading, by CLOCK_MONOTONIC */
};

enum wait_flag {
    WAIT_WAS_ASLEEP = 1 << 0, /* the wait that the record measures */
    WAIT_IS_ASLEEP = 1 << 1,  /* the thread now, for its `cause` */
    WAIT_HAS_EVENT = 1 << 2,  /* the thread's next event tells where it begins to wait now */
    WAIT_IS_SAMPLED = 1 << 3, /* the wait that begins now may have gone without an event */
    WAIT_IS_LAST = 1 << 4,    /* the thread ends, or leaves its program */
    WAIT_IS_RUNNING = 1 << 5, /* only in a listing */
    WAIT_IS_FIRST_THREAD = 1 << 6,
};

enum file_kind { FILE_NONE, FILE_PATH, FILE_PIPE, FILE_SOCKET, FILE_IPV4, FILE_IPV6, FILE_UNIX };

#define NO_CALL (-1)
#define STOPPED_CALL (-2)

struct wait_cause {
    __s64 call; /* the system call's number, or one of the two above */
    __u64 arguments[4];
    /* What its descriptor would be, if it is a call that takes one. */
    __u16 file;
    __u16 port;             /* the peer's; 0 if that has connected to us */
    __u8 address[16];       /* likewise */
    struct path_names path; /* for FILE_UNIX, a sun_path */
};

/* A socket that has a timeout waits so. The descriptor is the first int at `arguments[0]`. */
static inline int polls_one(const struct wait_cause *cause)
{
#ifdef __NR_poll
    if (cause->call == __NR_poll)
        return cause->arguments[1] == 1;
#endif
    return cause->call == __NR_ppoll && cause->arguments[1] == 1;
}

/* A thread's latest wait, as the next begins or as far as a listing finds it. It ends with the
 * names of `cause.path`, at a multiple of 8 bytes. */
struct wait_record {
    __u32 kind;
    __u32 flags;
    struct program_id program; /* without the PID in a listing */
    __u64 cgroup;
    __u64 pointer; /* in a listing: as in the unwinder's struct thread */
    __u32 tid;     /* in the process's own PID namespace */
    __u32 odds;    /* one in so many waits like it has had an event */
    char thread_name[16];
    struct wait_clock from; /* zeros if BPF has not seen it begin */
    struct wait_clock to;
    __u64 throttled_ns; /* of its cgroups, so far */
    struct wait_cause cause;
};

#define WAIT_RECORD_HEAD __builtin_offsetof(struct wait_record, cause.path.names)

static inline __u64 wait_record_size(const struct wait_record *record)
{
    __u64 size = (WAIT_RECORD_HEAD + record->cause.path.size + 7) / 8 * 8;

    return size < sizeof(*record) ? size : sizeof(*record);
}

_Static_assert(WAIT_RECORD_HEAD == 200, "wait layout");
_Static_assert(sizeof(struct event_record) == 128 + 16 * EVENT_DEPTH + 576, "event layout");
_Static_assert(sizeof(struct code_record) == 32 + CODE_PIECE_BYTES, "code layout");
_Static_assert(sizeof(struct python_record) == 64 + sizeof(struct cpython) + 3UL * 4096,
               "python layout");
_Static_assert(sizeof(struct process_record) == 40, "process layout");
_Static_assert(sizeof(struct absent_record) == 24, "absent layout");

#endif
