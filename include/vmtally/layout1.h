/* Block layout 1, as release 0.1.0 writes it. Frozen: interpreters with this layout are in use,
 * so nothing here may change, and nothing here depends on today's catalogue.
 *
 * The block is one mapping: a header, and then records that refer to each other by offset. */
#ifndef VMTALLY_LAYOUT1_H
#define VMTALLY_LAYOUT1_H

#include <linux/types.h>

#define VMT1_VERSION 1
#define VMT1_BLOCK_LIMIT (64U << 20)
#define VMT1_ROWS_LIMIT (8U << 20)
#define VMT1_OPCODES 256
#define VMT1_FAMILIES 16
#define VMT1_FAILURE_KINDS 36

/* clang-format off */

/* The names, in the order of their bits and slots. */
#define VMT1_EVENTS \
    "py_start", "py_resume", "py_return", "py_yield", "call", "line", "instruction", "jump", \
    "branch", "stop_iteration", "raise", "exception_handled", "py_unwind", "py_throw", "reraise", \
    "c_return", "c_raise"
#define VMT1_WANTS \
    VMT1_EVENTS, "exception_origin", "rare", "opcodes", "spec", "frames", "objects", "gc", \
    "by_function", "by_line", "by_detail", "regions", "stack"
#define VMT1_RARE_EVENTS \
    "set_class", "set_bases", "set_eval_frame_func", "builtin_dict", "func_modification", \
    "watched_dict_modification", "watched_globals_modification"
#define VMT1_FRAME_COUNTERS \
    "pyeval_calls", "inlined_py_calls", "frames_pushed", "frame_objects_created", \
    "eval_calls_total", "eval_calls_vector", "eval_calls_generator", "eval_calls_legacy", \
    "eval_calls_function_vectorcall", "eval_calls_build_class", "eval_calls_slot", \
    "eval_calls_function_ex", "eval_calls_api", "eval_calls_method"
#define VMT1_OBJECT_COUNTERS \
    "from_freelist", "to_freelist", "allocations", "allocations512", "allocations4k", \
    "allocations_big", "frees", "inline_values", "dict_materialized_on_request", \
    "dict_materialized_new_key", "dict_materialized_too_big", "dict_materialized_str_subclass", \
    "type_cache_hits", "type_cache_misses", "type_cache_collisions", "type_cache_dunder_hits", \
    "type_cache_dunder_misses"
#define VMT1_GC_COUNTERS \
    "collections", "visits", "collected", "pause_ns", "pauses_under_10us", "pauses_under_100us", \
    "pauses_under_1ms", "pauses_under_10ms", "pauses_under_100ms", "pauses_under_1s", \
    "pauses_over_1s"
#define VMT1_MISS_REASONS \
    "another_type", "class_changed", "lost_inline_values", "dict_materialized", "dict_layout", \
    "keys_changed", "attribute_unset", "module_changed", "other"

/* clang-format on */

enum vmt1_block_flag { VMT1_BLOCK_WORKER = 1, VMT1_BLOCK_ROWS_FULL = 2 };

struct vmt1_block {
    __u64 magic;
    __u32 version;
    __u32 size; /* bytes in use, this header included */
    __u64 nonce;
    __u64 born_ns;
    __u32 flags;
    __u32 script;   /* text */
    __u32 tables;   /* tally and pairs records; a snapshot with fewer has lost totals */
    __u32 failures; /* times that the VM lacked the memory to count something */
    __u32 moves;    /* odd while sys._stats_clear() or _stats_dump() moves counts */
    __u32 counting; /* wants */
    __u32 events;   /* those that are on now, for anyone */
    __u32 padding;
    __u32 switched_on[32]; /* by event: how often it has been switched on */
};

/* Each record starts with its kind and its size, a multiple of 8. */
enum vmt1_record_kind { VMT1_TALLY = 1, VMT1_PAIRS, VMT1_TEXT, VMT1_FUNCTION, VMT1_SITE };

struct vmt1_family_counts {
    __u64 success, failure, deopt, hit, entered;
    __u64 failure_kinds[VMT1_FAILURE_KINDS];
    __u64 miss_reasons[9];
};

struct vmt1_counts {
    __u64 events[17];
    __u64 exception_origin;
    __u64 rare[7];
    __u64 frame[14];
    __u64 object[17];
    __u64 gc[3][11];
    __u64 misses[VMT1_OPCODES];
    struct vmt1_family_counts families[VMT1_FAMILIES];
};

/* The counts of one interpreter in one region. sys._stats_clear() moves counts between tallies. */
struct vmt1_tally {
    __u32 kind, size;
    __u32 region; /* text, or 0 */
    __u32 pairs;  /* a pairs record, or 0 */
    struct vmt1_counts counts;
};

struct vmt1_pairs {
    __u32 kind, size;
    __u64 counts[VMT1_OPCODES][VMT1_OPCODES]; /* [previous][next] */
};

struct vmt1_function {
    __u32 kind, size;
    __u32 file, name; /* texts */
    __s32 first_line;
    __u32 padding;
};

/* The part of one slot of one tally that came from one place. */
struct vmt1_site {
    __u32 kind, size;
    __u32 tally, slot, function;
    __s32 line;
    __u32 detail; /* text, or 0 */
    __u32 padding;
    __u64 count;
};

/* The ELF section .vmtally.schema. */
struct vmt1_schema {
    __u64 magic;
    __u32 version;
    char python[20];
    struct vmt1_opcode {
        char name[44]; /* empty if the number is unused */
        __u8 family;   /* 0xff for none */
        __u8 hits, inlined_py_calls, frames_pushed;
    } opcodes[VMT1_OPCODES];
    struct vmt1_family {
        __u8 opcode; /* 0 if the entry is unused */
        __u8 adaptive;
        __u8 padding[6];
        char failure_kinds[VMT1_FAILURE_KINDS][56];
    } families[VMT1_FAMILIES];
};

_Static_assert(sizeof(struct vmt1_block) == 192, "frozen");
_Static_assert(sizeof(struct vmt1_counts) == 1145 * sizeof(__u64), "frozen");
_Static_assert(sizeof(struct vmt1_function) == 24 && sizeof(struct vmt1_site) == 40, "frozen");
_Static_assert(sizeof(struct vmt1_schema) == 44704, "frozen");

#endif
