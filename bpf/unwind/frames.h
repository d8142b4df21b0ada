/* Reads a thread's Python frames into an event. The thread may be in the middle of any change, so
 * all that is read is checked and every loop has a limit. */
#ifndef UNWIND_FRAMES_H
#define UNWIND_FRAMES_H

#include "unwind/code.h"
#include "unwind/gil.h"
#include "unwind/thread.h"

#define FRAME_BYTES 128 /* as much as we read of a frame and of a code object, at most */
#define CODE_BYTES 256
#define WINDOW_BYTES 1024
#define TRACE_DEPTH 5 /* the frames that a trace of 3.13's JIT can span */

struct walk {
    /* Given. */
    struct cpython python;
    struct thread thread;
    __u32 wanted_depth;  /* 0, 1 or EVENT_DEPTH */
    __u64 futex;         /* that the thread waits on, or 0 */
    __u64 stack_pointer; /* 0 unless C frames are wanted */

    /* What it says of Python is filled in. */
    struct event_record event;
    __u64 took_ns; /* for a trigger that times its walks */

    /* The walk's own. */
    __u64 interpreter;
    __u64 frame;  /* the next to be read */
    __u64 cframe; /* the last that has been passed */
    __u64 checkpoint;
    __u64 gc_frame;     /* under which a collection began, if not the innermost */
    __u32 depth;        /* the frames that are needed */
    __u32 traced;       /* so many of the innermost can be in one trace of 3.13's JIT */
    bool is_done;       /* the frames have come to a proper end */
    __u64 window_start; /* of the memory that `window` is a copy of */
    __u64 window_end;
    __u8 window[WINDOW_BYTES + FRAME_BYTES];
    __u64 frame_words[FRAME_BYTES / 8];
    __u64 code_words[CODE_BYTES / 8];
    struct code_object code; /* of the frame that has been copied */
    __u64 first_unit;        /* of that code */
    __u64 unit;              /* the address of that frame's instruction */
};

/* The includer defines this too. It gives the number under which the collector knows `walk->code`,
 * after send_code() if that is needed; or 0 if it cannot be sent. */
static __always_inline __u64 number_code(struct walk *walk);

#define OFFSET(field) (walk->python.offsets[field])

/* A field of the frame or the code object that has been copied. */
#define COPIED(type, words, offset)                                                                \
    ({                                                                                             \
        typedef type __attribute__((may_alias)) field_type;                                        \
        *(field_type *)((char *)(words) + ((offset) & (sizeof(words) - sizeof(type))));            \
    })
#define FRAME(type, field) COPIED(type, walk->frame_words, OFFSET(field))
#define CODE(type, field) COPIED(type, walk->code_words, OFFSET(field))

/* Other threads can run during a collection. From 3.15 it names the frame under which it began. */
static __always_inline bool read_collection(struct walk *walk, __u64 interpreter)
{
    __u64 gc = interpreter + OFFSET(INTERPRETER_GC), first, second;
    __u32 collects;

    if (!PEEK(collects, gc + OFFSET(GC_COLLECTING)))
        return false;
    if (!collects)
        return true;
    if (!OFFSET(GC_FRAME)) {
        PEEK(first, interpreter + OFFSET(INTERPRETER_THREADS));
        PEEK(second, first + OFFSET(THREAD_NEXT));
        walk->event.flags |= EVENT_COLLECTS | (second ? EVENT_GC_IS_UNSURE : 0);
    } else if (!PEEK(walk->gc_frame, gc + OFFSET(GC_FRAME))) {
        return false;
    } else if (walk->gc_frame == walk->thread.frame) {
        walk->event.flags |= EVENT_COLLECTS;
    } else {
        walk->depth = EVENT_DEPTH + 1;
    }
    return true;
}

static __always_inline bool read_interpreter(struct walk *walk)
{
    __u32 has_gil = true;
    __u64 interpreter, gil;

    if (!PEEK(interpreter, walk->thread.state + OFFSET(THREAD_INTERPRETER)) ||
        !PEEK(walk->code.key.interpreter, interpreter + OFFSET(INTERPRETER_ID)))
        return false;
    walk->interpreter = interpreter;
    if (walk->thread.rank != ACTIVE)
        return true;
    if (walk->python.is_free_threaded && !(PEEK(gil, interpreter + OFFSET(INTERPRETER_GIL)) &&
                                           PEEK(has_gil, gil + OFFSET(GIL_ENABLED))))
        return false;
    walk->event.flags |= EVENT_IS_ACTIVE | (has_gil ? EVENT_HOLDS_GIL : 0);
    return read_collection(walk, interpreter);
}

/* From 3.14 a thread says that it is in the JIT's code. On 3.13 it may be, if one of its innermost
 * frames has any. */
static __always_inline void read_executor(struct walk *walk)
{
    __u64 executor;

    walk->traced = minor_of(&walk->python) == 13 ? TRACE_DEPTH : 0;
    if (OFFSET(THREAD_EXECUTOR) && PEEK(executor, walk->thread.state + OFFSET(THREAD_EXECUTOR)) &&
        executor)
        walk->event.flags |= EVENT_IS_COMPILED;
}

static __always_inline bool copy_code(struct walk *walk)
{
    struct code_key *key = &walk->code.key;
    __u64 size = has_frame_objects(&walk->python) ? OFFSET(CODE_LINES) + 8 : OFFSET(CODE_UNITS);

    key->address = FRAME(__u64, FRAME_CODE) & ~REFERENCE_TAGS;
    barrier_var(size);
    if (size > CODE_BYTES || !peek(walk->code_words, size, key->address) ||
        CODE(__u64, OBJECT_TYPE) != walk->python.code_type)
        return false;
    key->file = CODE(__u64, CODE_FILE);
    key->name = CODE(__u64, CODE_NAME);
    key->lines = CODE(__u64, CODE_LINES);
    key->first_line = CODE(__s32, CODE_FIRST_LINE);
    key->version =
        OFFSET(CODE_VERSION) ? CODE(__u32, CODE_VERSION) : digest_code(&walk->code, &walk->python);
    return true;
}

/* Finds the instruction of a frame object, which has its index. The units are an object apart. */
static __always_inline bool find_indexed_unit(struct walk *walk)
{
    __u64 bytes = CODE(__u64, CODE_UNITS);
    __s64 index = FRAME(__s32, FRAME_INSTRUCTION);

    walk->first_unit = bytes + OFFSET(BYTES_DATA);
    walk->unit = walk->first_unit + (index == -1                    ? 0
                                     : minor_of(&walk->python) == 9 ? index
                                                                    : 2 * index);
    if (!PEEK(walk->code.units, bytes + OFFSET(BYTES_SIZE)))
        return false;
    walk->code.units /= 2;
    return true;
}

static __always_inline bool find_unit(struct walk *walk)
{
    if (has_frame_objects(&walk->python))
        return find_indexed_unit(walk);
    walk->code.units = CODE(__u64, BYTES_SIZE);
    walk->first_unit = walk->code.key.address + OFFSET(CODE_UNITS);
    /* Without the GIL, each thread runs a copy of its own. Their list begins with its size. */
    if (OFFSET(CODE_COPIES))
        PEEK(walk->first_unit, CODE(__u64, CODE_COPIES) + 8 + FRAME(__u32, FRAME_COPY) * 8ULL);
    walk->unit = FRAME(__u64, FRAME_INSTRUCTION);
    /* Such a frame begins just before its first instruction. */
    if (can_point_into_caches(&walk->python) && walk->unit == walk->first_unit - 2)
        walk->unit = walk->first_unit;
    return true;
}

static __always_inline bool read_instruction(struct walk *walk)
{
    __u16 *last = &walk->event.units[EVENT_UNITS - 1];

    if (can_point_into_caches(&walk->python))
        return PEEK(walk->event.units, walk->unit - (EVENT_UNITS - 1) * 2);
    if (!PEEK(*last, walk->unit))
        return false;
    /* A frame object stays at the prefix of the instruction that it runs. */
    return !has_frame_objects(&walk->python) || (*last & 0xFF) != EXTENDED_ARG_OPCODE ||
           PEEK(*last, walk->unit + 2);
}

/* Adds the frame that has been copied. Returns false if it is not that of a code object. */
__noinline int add_frame(struct walk *walk)
{
    __u64 at, depth, code;

    if (!walk || !copy_code(walk))
        return false;
    /* The frame that CPython puts under an inlined __init__ is of no function. */
    if (!walk->code.key.version && walk->code.key.file == walk->code.key.name)
        return true;
    if (!find_unit(walk))
        return false;
    at = walk->unit - walk->first_unit;
    if (at % 2 || at / 2 >= walk->code.units || !(code = number_code(walk)))
        return false;
    depth = walk->event.depth;
    barrier_var(depth);
    if (depth >= EVENT_DEPTH) {
        walk->event.flags |= EVENT_IS_CUT;
        return true;
    }
    walk->event.frames[depth] = (struct frame_record){code, at / 2, .kind = FRAME_PYTHON};
    walk->event.depth++;
    if (CODE(__u32, CODE_FLAGS) & CODE_IS_ASYNC)
        walk->event.flags |= EVENT_IS_ASYNC;
    if (depth < walk->traced && CODE(__u64, CODE_EXECUTORS))
        walk->event.flags |= EVENT_IS_COMPILED;
    return depth || read_instruction(walk);
}

/* Says that C has called the frame that was added last. `address` is of anything that this call of
 * the eval loop keeps on the C stack, or 0. */
__noinline int mark_entry(struct walk *walk, __u64 address)
{
    __u64 last, word;

    if (!walk || !walk->stack_pointer)
        return 0;
    last = walk->event.depth - 1;
    word = (address - walk->stack_pointer) / 8 + 1;
    barrier_var(last);
    if (last < EVENT_DEPTH && !walk->event.frames[last].entry)
        walk->event.frames[last].entry =
            address ? (word < ENTRY_IS_FAR ? word : ENTRY_IS_FAR) : ENTRY_HAS_NO_ADDRESS;
    return 0;
}

/* A frame's callers mostly lie just below it, and a read costs far more than its bytes do. */
static __always_inline bool copy_frame(struct walk *walk)
{
    bool is_apart = has_frame_objects(&walk->python);
    __u64 frame = walk->frame, size, at;
    __u64 end = frame + (is_apart ? OFFSET(FRAME_INSTRUCTION) + 4 : OFFSET(FRAME_OWNER) + 1);

    if (frame < walk->window_start || end > walk->window_end || end < frame) {
        size = walk->wanted_depth == 1 || is_apart ? 0 : frame % WINDOW_BYTES;
        walk->window_start = frame - size;
        walk->window_end = end;
        size += end - frame;
        barrier_var(size);
        if (size > sizeof(walk->window) || !peek(walk->window, size, walk->window_start))
            return false;
    }
    at = frame - walk->window_start;
    barrier_var(at);
    if (at % 8 || at > WINDOW_BYTES)
        return false;
    __builtin_memcpy(walk->frame_words, __builtin_assume_aligned(walk->window + at, 8),
                     FRAME_BYTES);
    return true;
}

/* Whether C entered the eval loop at the frame that has been copied. From 3.12, such a frame is of
 * no function. */
static __always_inline bool is_entry(struct walk *walk)
{
    if (has_frame_objects(&walk->python))
        return true;
    return OFFSET(FRAME_IS_ENTRY) ? FRAME(__u8, FRAME_IS_ENTRY)
                                  : FRAME(__u8, FRAME_OWNER) >= FRAME_FIRST_C_OWNER;
}

/* Each call of the eval loop has one on the C stack, in 3.10 and 3.11. Otherwise this gives 0. */
static __always_inline __u64 next_cframe(struct walk *walk)
{
    __u64 link = walk->cframe ? walk->cframe + OFFSET(CFRAME_PREVIOUS)
                              : walk->thread.state + OFFSET(THREAD_CFRAME);

    if (walk->stack_pointer && OFFSET(THREAD_CFRAME))
        PEEK(walk->cframe, link);
    return walk->cframe;
}

static long visit_frame(__u32 step, struct walk **context)
{
    struct walk *walk = *context;
    __u8 owner;

    if (is_circling(&walk->checkpoint, step, walk->frame) || !copy_frame(walk))
        return 1;
    owner = OFFSET(FRAME_OWNER) ? FRAME(__u8, FRAME_OWNER) : 0;
    if (owner > FRAME_LAST_OWNER || (owner < FRAME_FIRST_C_OWNER && !add_frame(walk)))
        return 1;
    if (walk->frame == walk->gc_frame)
        walk->event.flags |= EVENT_COLLECTS;
    if (is_entry(walk)) {
        walk->traced = 0;
        mark_entry(walk, owner >= FRAME_FIRST_C_OWNER ? walk->frame : next_cframe(walk));
    }
    walk->frame = FRAME(__u64, FRAME_PREVIOUS);
    /* A whole stack ends in the frame by which C entered Python. */
    walk->is_done = (!walk->frame && is_entry(walk)) ||
                    (walk->event.depth >= walk->depth && walk->event.depth >= walk->traced) ||
                    walk->event.flags & EVENT_IS_CUT;
    return walk->is_done;
}

/* Adds frames from `frame` outward, until there are `walk->depth`. Returns whether it could. */
static __always_inline bool add_frames(struct walk *walk, __u64 frame)
{
    walk->frame = frame;
    walk->checkpoint = walk->window_end = walk->cframe = 0;
    walk->is_done = false;
    bpf_loop(4 * EVENT_DEPTH, visit_frame, &walk, 0);
    return walk->is_done;
}

/* The holder runs meanwhile, so its frame may well be unreadable. */
static __always_inline void read_gil_holder(struct walk *walk)
{
    __u64 gil = find_gil(&walk->python, walk->interpreter), holder, depth = walk->event.depth;
    __u32 flags = walk->event.flags;

    if (!gil || !is_futex_of_gil(&walk->python, gil, walk->futex))
        return;
    walk->event.holder = (struct frame_record){0};
    walk->depth = depth + 1;
    walk->traced = 0;
    barrier_var(depth);
    if (depth < EVENT_DEPTH && walk->wanted_depth &&
        PEEK(holder, gil + GIL_HOLDER(walk->python.is_free_threaded)) &&
        holder != walk->thread.state && add_frames(walk, current_frame(&walk->python, holder)) &&
        walk->event.depth > depth)
        walk->event.holder = walk->event.frames[depth];
    walk->event.depth = depth;
    walk->event.flags = flags | EVENT_WAITS_FOR_GIL;
}

static __always_inline bool read_frames(struct walk *walk)
{
    walk->gc_frame = 0;
    walk->depth = walk->wanted_depth == 1 ? 1 : EVENT_DEPTH + 1;
    walk->code.key.program = walk->event.program;
    if (!find_thread(&walk->thread, &walk->python))
        return false;
    if (walk->thread.rank == NOT_OURS)
        return true;
    if (!read_interpreter(walk))
        return false;
    if (walk->thread.frame && walk->wanted_depth) {
        read_executor(walk);
        if (!add_frames(walk, walk->thread.frame))
            return false;
    }
    /* A loop runs each step in its task's context, and each change of context is counted. */
    if (walk->event.flags & EVENT_IS_ASYNC)
        PEEK(walk->event.step, walk->thread.state + OFFSET(THREAD_CONTEXT_VERSION));
    if (walk->futex)
        read_gil_holder(walk);
    return true;
}

static __always_inline void unwind(struct walk *walk)
{
    if (read_frames(walk))
        return;
    walk->event.flags |= EVENT_IS_LOST;
    walk->event.depth = 0;
}

#endif
