/* Sampling. At each tick of a CPU's clock, if a target's thread is running there, this reads where
 * it is in Python. The thread stands still meanwhile, but may be in the middle of any change, so
 * all that is read is checked and every loop has a limit. */
#include "sample_clock.bpf.h"
#include "sample_code.bpf.h"
#include "sample_thread.bpf.h"

#include <linux/bpf_perf_event.h>

#define FRAME_BYTES 128 /* as much as we read of a frame and of a code object, at most */
#define CODE_BYTES 256
#define WINDOW_BYTES 1024
#define LONGEST_TICK_NS 1000000
#define REFERENCE_TAGS 3
#define TRACE_DEPTH 5 /* the frames that a trace of 3.13's JIT can span */

char LICENSE[] SEC("license") = "Dual MIT/GPL";

struct reading {
    struct process process;
    struct thread thread;
    __u64 frame; /* the next to be read */
    __u64 landmark;
    __u64 gc_frame;     /* under which a collection began, if not the innermost */
    __u32 depth;        /* the frames that are needed */
    __u32 traced;       /* so many of the innermost can be in one trace of 3.13's JIT */
    bool is_done;       /* the frames have come to a proper end */
    __u64 window_start; /* of the memory that `window` is a copy of */
    __u64 window_end;
    __u8 window[WINDOW_BYTES + FRAME_BYTES];
    __u64 frame_words[FRAME_BYTES / 8];
    __u64 code_words[CODE_BYTES / 8];
    struct code_key key;
    struct sample_tick tick;
    __u64 tick_ns; /* when it came; 0 if the CPU has had another since */
};

SCRATCH(readings, struct reading, 1);

const volatile __u32 wanted_depth; /* 0, 1 or SAMPLE_DEPTH */
const volatile bool marks_counting;
const volatile __u64 period_ns;
__u64 dropped; /* ticks in CPython that the ring had no room for */

#define OFFSET(field) (reading->process.offsets[field])

/* A field of the frame or the code object that has been copied. */
#define COPIED(type, words, offset)                                                                \
    (*(type *)((char *)(words) + ((offset) & (sizeof(words) - sizeof(type)))))
#define FRAME(type, field) COPIED(type, reading->frame_words, OFFSET(field))
#define CODE(type, field) COPIED(type, reading->code_words, OFFSET(field))

/* Other threads can run during a collection. From 3.15 it names the frame under which it began. */
static __always_inline bool read_collection(struct reading *reading, __u64 interpreter)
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
        reading->tick.flags |= TICK_COLLECTS | (second ? TICK_GC_IS_UNSURE : 0);
    } else if (!PEEK(reading->gc_frame, gc + OFFSET(GC_FRAME))) {
        return false;
    } else if (reading->gc_frame == reading->thread.frame) {
        reading->tick.flags |= TICK_COLLECTS;
    } else {
        reading->depth = SAMPLE_DEPTH + 1;
    }
    return true;
}

static __always_inline bool read_interpreter(struct reading *reading)
{
    __u32 has_gil = true;
    __u64 interpreter, gil;

    if (!PEEK(interpreter, reading->thread.state + OFFSET(THREAD_INTERPRETER)) ||
        !PEEK(reading->key.interpreter, interpreter + OFFSET(INTERPRETER_ID)))
        return false;
    if (reading->thread.rank != ACTIVE)
        return true;
    if (reading->process.is_free_threaded && !(PEEK(gil, interpreter + OFFSET(INTERPRETER_GIL)) &&
                                               PEEK(has_gil, gil + OFFSET(GIL_ENABLED))))
        return false;
    reading->tick.flags |= TICK_IS_ACTIVE | (has_gil ? TICK_HOLDS_GIL : 0);
    return read_collection(reading, interpreter);
}

/* From 3.14 a thread says that it is in the JIT's code. On 3.13 it may be, if one of its innermost
 * frames has any. */
static __always_inline void read_executor(struct reading *reading)
{
    __u64 executor;

    reading->traced = minor_of(&reading->process) == 13 ? TRACE_DEPTH : 0;
    if (OFFSET(THREAD_EXECUTOR) &&
        PEEK(executor, reading->thread.state + OFFSET(THREAD_EXECUTOR)) && executor)
        reading->tick.flags |= TICK_IS_COMPILED;
}

static __always_inline bool copy_code(struct reading *reading)
{
    struct code_key *key = &reading->key;
    __u64 size = OFFSET(CODE_UNITS);

    key->address = FRAME(__u64, FRAME_CODE) & ~REFERENCE_TAGS;
    barrier_var(size);
    if (size > CODE_BYTES || !peek(reading->code_words, size, key->address) ||
        CODE(__u64, OBJECT_TYPE) != reading->process.code_type)
        return false;
    key->file = CODE(__u64, CODE_FILE);
    key->name = CODE(__u64, CODE_NAME);
    key->lines = CODE(__u64, CODE_LINES);
    key->first_line = CODE(__s32, CODE_FIRST_LINE);
    key->version = CODE(__u32, CODE_VERSION);
    return true;
}

/* Without the GIL, each thread runs a copy of its own. Their list begins with its size. */
static __always_inline __u64 first_unit(struct reading *reading)
{
    __u64 first = reading->key.address + OFFSET(CODE_UNITS);

    if (OFFSET(CODE_COPIES))
        PEEK(first, CODE(__u64, CODE_COPIES) + 8 + FRAME(__u32, FRAME_COPY) * 8ULL);
    return first;
}

/* Adds the frame that has been copied. Returns false if it is not that of a code object. */
__noinline int add_frame(struct reading *reading)
{
    __u64 first, at, units, depth, code;

    if (!reading || !copy_code(reading))
        return false;
    /* The frame that CPython puts under an inlined __init__ is of no function. */
    if (!reading->key.version && reading->key.file == reading->key.name)
        return true;
    first = first_unit(reading);
    at = FRAME(__u64, FRAME_INSTRUCTION);
    units = CODE(__u64, BYTES_SIZE);
    /* A frame of 3.12 begins just before its first instruction. */
    if (minor_of(&reading->process) == 12 && at == first - 2)
        at = first;
    if ((at - first) % 2 || (at - first) / 2 >= units ||
        !(code = number_code(&reading->process, &reading->key, units)))
        return false;
    depth = reading->tick.depth;
    barrier_var(depth);
    if (depth >= SAMPLE_DEPTH) {
        reading->tick.flags |= TICK_IS_CUT;
        return true;
    }
    reading->tick.frames[depth] = (struct sample_frame){code, (at - first) / 2};
    reading->tick.depth++;
    if (depth < reading->traced && CODE(__u64, CODE_EXECUTORS))
        reading->tick.flags |= TICK_IS_COMPILED;
    /* 3.12 may point into an instruction's caches, so the units before it go too. */
    if (!depth && minor_of(&reading->process) == 12)
        return PEEK(reading->tick.units, at - (SAMPLE_UNITS - 1) * 2);
    return depth || PEEK(reading->tick.units[SAMPLE_UNITS - 1], at);
}

/* A frame's callers mostly lie just below it, and a read costs far more than its bytes do. */
static __always_inline bool copy_frame(struct reading *reading)
{
    __u64 frame = reading->frame, end = frame + OFFSET(FRAME_OWNER) + 1, size, at;

    if (frame < reading->window_start || end > reading->window_end || end < frame) {
        size = wanted_depth == 1 ? 0 : frame % WINDOW_BYTES;
        reading->window_start = frame - size;
        reading->window_end = end;
        size += end - frame;
        barrier_var(size);
        if (size > sizeof(reading->window) || !peek(reading->window, size, reading->window_start))
            return false;
    }
    at = frame - reading->window_start;
    barrier_var(at);
    if (at % 8 || at > WINDOW_BYTES)
        return false;
    __builtin_memcpy(reading->frame_words, __builtin_assume_aligned(reading->window + at, 8),
                     FRAME_BYTES);
    return true;
}

static long visit_frame(__u32 step, struct reading **context)
{
    struct reading *reading = *context;
    __u8 owner;

    if (is_circling(&reading->landmark, step, reading->frame) || !copy_frame(reading))
        return 1;
    owner = FRAME(__u8, FRAME_OWNER);
    if (owner > FRAME_LAST_OWNER || (owner < FRAME_FIRST_C_OWNER && !add_frame(reading)))
        return 1;
    if (reading->frame == reading->gc_frame)
        reading->tick.flags |= TICK_COLLECTS;
    if (owner >= FRAME_FIRST_C_OWNER)
        reading->traced = 0;
    reading->frame = FRAME(__u64, FRAME_PREVIOUS);
    /* A whole stack ends in the frame by which C entered Python. */
    reading->is_done =
        (!reading->frame && owner >= FRAME_FIRST_C_OWNER) ||
        (reading->tick.depth >= reading->depth && reading->tick.depth >= reading->traced) ||
        reading->tick.flags & TICK_IS_CUT;
    return reading->is_done;
}

static __always_inline bool read_place(struct reading *reading)
{
    reading->gc_frame = 0;
    reading->depth = wanted_depth == 1 ? 1 : SAMPLE_DEPTH + 1;
    if (!find_thread(&reading->thread, &reading->process) ||
        (reading->thread.rank != NOT_OURS && !read_interpreter(reading)))
        return false;
    reading->frame = reading->thread.frame;
    if (!reading->frame || !wanted_depth)
        return true;
    read_executor(reading);
    reading->key.program = reading->process.program;
    reading->landmark = reading->window_end = 0;
    reading->is_done = false;
    bpf_loop(4 * SAMPLE_DEPTH, visit_frame, &reading, 0);
    return reading->is_done;
}

static __always_inline void describe_thread(struct sample_tick *tick)
{
    struct task_struct *task = current_task();
    __u64 own[2], first[2];

    tick->flags = is_thread(task) ? 0 : TICK_IS_FIRST_THREAD;
    tick->tid = native_id();
    tick->cgroup = bpf_get_current_cgroup_id();
    bpf_get_current_comm(own, sizeof(own));
    BPF_CORE_READ_INTO(&first, task, group_leader, comm);
    if (own[0] == first[0] && own[1] == first[1])
        own[0] = 0;
    __builtin_memcpy(tick->thread_name, own, sizeof(own));
}

static long check_area(struct task_struct *task, struct vm_area_struct *area, bool *is_ours)
{
    *is_ours = is_agent(BPF_CORE_READ(area, vm_file));
    return 0;
}

static __always_inline bool is_counting_code(const struct process *process, __u64 address)
{
    bool is_ours = false;

    if (process->counting_start)
        return address >= process->counting_start && address < process->counting_end;
    bpf_find_vma(bpf_get_current_task_btf(), address, check_area, &is_ours, 0);
    return is_ours;
}

__noinline int send_tick(struct sample_tick *tick, __u32 periods)
{
    __u64 depth;

    if (!tick)
        return 0;
    tick->periods = periods;
    depth = tick->depth;
    barrier_var(depth);
    if (depth > SAMPLE_DEPTH ||
        !send(tick, offsetof(struct sample_tick, frames) + depth * sizeof(tick->frames[0]), false))
        __sync_fetch_and_add(&dropped, periods);
    return 0;
}

/* A tick can outlast its period, and the kernel then leaves out those that fell due. That time is
 * on the thread's clock, and the thread has hardly moved. A longer gap, or one that ends on an idle
 * CPU, has another cause. */
static __always_inline void repeat_last_tick(struct reading *reading, __u64 now)
{
    __u64 gap = now - reading->tick_ns, periods = (gap + period_ns / 2) / period_ns;

    if (periods > 1 && gap <= LONGEST_TICK_NS && bpf_get_current_pid_tgid())
        send_tick(&reading->tick, periods - 1);
    reading->tick_ns = 0;
}

SEC("perf_event")
int on_tick(struct bpf_perf_event_data *ctx)
{
    struct task_struct *task = current_task();
    struct reading *reading = scratch(&readings, 0);
    __u32 pid = current_pid();
    struct sample_tick *tick;
    struct process *process;
    __u64 running = PT_REGS_IP(&ctx->regs), now = bpf_ktime_get_ns();

    if (!is_sampling || !reading)
        return 0;
    repeat_last_tick(reading, now);
    if (!is_target(pid) || !(process = own_process(pid, AT_TICK, running)))
        return 0;
    if (process->verdict == UNDECIDED)
        process->missed++;
    if (process->verdict != PYTHON)
        return 0;
    reading->process = *process;
    tick = &reading->tick;
    tick->kind = SAMPLE_TICK;
    tick->program = process->program;
    tick->depth = 0;
    describe_thread(tick);
    if (marks_counting && is_counting_code(&reading->process, running))
        tick->flags |= TICK_IS_COUNTING;
    /* A process that is giving up its memory is at no place in Python. */
    if (BPF_CORE_READ(task, mm) && !read_place(reading)) {
        tick->flags |= TICK_IS_LOST;
        tick->depth = 0;
    }
    send_tick(tick, 1);
    reading->tick_ns = now;
    return 0;
}

/* A child has none of its parent's pages of files in place, so it could not find the symbols. */
SEC("raw_tp/sched_process_fork")
int BPF_PROG(on_fork, struct task_struct *parent, struct task_struct *child)
{
    struct inquiry *inquiry = scratch(&inquiries, AT_FORK);
    struct process *process, *heir;
    __u32 pid = current_pid();

    if (!is_sampling || !inquiry || is_thread(child) || filter.mode == FILTER_PIDS)
        return 0;
    process = is_target(pid) ? own_process(pid, AT_FORK, 0) : NULL;
    /* clone3 can put a child into another cgroup than its parent's. */
    if (filter_has(&filter, pid) && (!filter.cgroup || is_in_cgroup(child)))
        send_clock(child, CHANGE_FORK);
    if (!process)
        return 0;
    heir = &inquiry->process;
    *heir = *process;
    heir->program = program_of(child, process_id(child));
    heir->is_announced = heir->missed = 0;
    bpf_map_update_elem(&processes, &heir->program.pid, heir, BPF_ANY);
    return 0;
}
