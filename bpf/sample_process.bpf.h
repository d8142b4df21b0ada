/* Whether a process runs CPython, and where that CPython keeps what we read. */
#ifndef SAMPLE_PROCESS_BPF_H
#define SAMPLE_PROCESS_BPF_H

#include <vmtally/versions.h>

#include "cpu_time.bpf.h"
#include "file.bpf.h"
#include "sample_symbols.bpf.h"

#define PROCESSES_LIMIT 16384
#define TICKS_BETWEEN_SEARCHES 32
#define COOKIE 0x7970677562656478ULL /* "xdebugpy" */
#define RELEASE_CANDIDATE 0xC0

struct fs_struct {
    struct path pwd;
} RELOCATED;

enum verdict { UNDECIDED, NOT_PYTHON, UNREADABLE_PYTHON, PYTHON };

struct process {
    struct sample_program program;
    __u32 verdict;
    __u32 is_announced;
    __u32 missed;     /* ticks while it was undecided */
    __u32 ticks_left; /* NOT_PYTHON holds for so many more ticks... */
    __u64 code_pages; /* ...unless a library is loaded */
    __u64 runtime;
    __u64 code_type;
    __u64 counting_start; /* the machine code that the patched VM counts with */
    __u64 counting_end;
    __u32 version;
    __u32 is_free_threaded;
    __u32 offsets[VMT_PYTHON_FIELDS];
};

struct {
    __uint(type, BPF_MAP_TYPE_LRU_HASH);
    __uint(max_entries, PROCESSES_LIMIT);
    __type(key, __u32);
    __type(value, struct process);
} processes SEC(".maps");

struct inquiry {
    struct process process;
    struct search search;
    struct sample_process announcement;
};

/* A tick can interrupt a fork, so each has its own. */
enum trigger { AT_TICK, AT_FORK, TRIGGERS };
SCRATCH(inquiries, struct inquiry, TRIGGERS);

__u32 is_sampling;
const volatile struct vmt_offset version_offsets[VMT_VERSION_COUNT][VMT_PYTHON_FIELDS];

static __always_inline __u32 minor_of(const struct process *process)
{
    return process->version >> 16 & 0xFF;
}

static __always_inline struct sample_program program_of(struct task_struct *task, __u32 pid)
{
    return (struct sample_program){BPF_CORE_READ(task, group_leader, start_time), pid,
                                   BPF_CORE_READ(task, self_exec_id)};
}

static __always_inline struct process *find_process(const struct sample_program *program)
{
    struct process *process = bpf_map_lookup_elem(&processes, &program->pid);

    return process && process->program.started_ns == program->started_ns &&
                   process->program.execs == program->execs
               ? process
               : NULL;
}

static long read_offset(__u32 index, struct inquiry **context)
{
    struct inquiry *inquiry = *context;
    struct process *process = &inquiry->process;
    __u64 version = minor_of(process) - VMT_OLDEST_MINOR, field = index, listed = 0;
    const volatile struct vmt_offset *offset;

    barrier_var(version);
    barrier_var(field);
    if (version >= VMT_VERSION_COUNT || field >= VMT_PYTHON_FIELDS)
        return 1;
    offset = &version_offsets[version][field];
    if (offset->listed_at)
        LOOK(&inquiry->search, listed, process->runtime + offset->listed_at);
    process->offsets[field] = listed + offset->added;
    return 0;
}

static __always_inline enum verdict read_runtime(struct inquiry *inquiry)
{
    struct process *process = &inquiry->process;
    struct search *search = &inquiry->search;
    struct {
        __u64 cookie, version, is_free_threaded;
    } start;

    process->runtime = search->addresses[SYMBOL_RUNTIME];
    process->code_type = search->addresses[SYMBOL_CODE_TYPE];
    process->counting_start = search->addresses[SYMBOL_START];
    process->counting_end = search->addresses[SYMBOL_END];
    if (!process->runtime || !process->code_type || !LOOK(search, start, process->runtime))
        return NOT_PYTHON;
    if (start.cookie != COOKIE) {
        start.version = start.is_free_threaded = 0;
        if (search->addresses[SYMBOL_VERSION])
            LOOK(search, start.version, search->addresses[SYMBOL_VERSION]);
    }
    process->version = start.version;
    process->is_free_threaded = start.is_free_threaded;
    /* Before its release candidates, a version's structures still change. */
    if (process->version >> 24 != 3 || minor_of(process) - VMT_OLDEST_MINOR >= VMT_VERSION_COUNT ||
        (process->version & 0xFF) < RELEASE_CANDIDATE)
        return UNREADABLE_PYTHON;
    bpf_loop(VMT_PYTHON_FIELDS, read_offset, &inquiry, 0);
    return PYTHON;
}

/* Works out `inquiry->process` for the current process. */
__noinline int decide(struct inquiry *inquiry, __u64 running)
{
    struct task_struct *task = current_task();

    if (!inquiry)
        return 0;
    inquiry->process.code_pages = BPF_CORE_READ(task, mm, exec_vm);
    inquiry->process.ticks_left = TICKS_BETWEEN_SEARCHES;
    find_symbols(&inquiry->search, running);
    inquiry->process.verdict = read_runtime(inquiry);
    if (inquiry->search.absent) {
        inquiry->process.verdict = UNDECIDED;
        ask_for(inquiry->search.absent, TABLES_BYTES);
    }
    return 0;
}

/* Returns whether the collector will hear of it. */
__noinline int announce(struct sample_process *record, const struct process *process)
{
    struct task_struct *task = current_task();
    struct mm_struct *memory = BPF_CORE_READ(task, mm);
    struct fs_struct *folders = BPF_CORE_READ(task, fs);
    __u64 start = BPF_CORE_READ(memory, arg_start), size = BPF_CORE_READ(memory, arg_end) - start;

    if (!record || !process)
        return false;
    record->kind = SAMPLE_PROCESS;
    record->parent = process_id(BPF_CORE_READ(task, real_parent));
    record->program = process->program;
    record->cpu_ns = process_cpu_ns(task);
    record->version = process->version;
    record->is_readable = process->verdict == PYTHON;
    record->missed = process->missed;
    if (size > SAMPLE_ARGUMENTS_SIZE)
        size = SAMPLE_ARGUMENTS_SIZE;
    record->arguments_size = peek(record->arguments, size, start) ? size : 0;
    read_names(record->executable.names, &record->executable.size,
               visible_path(BPF_CORE_READ(memory, exe_file)));
    read_names(record->folder.names, &record->folder.size, &folders->pwd);
    return send(record, sizeof(*record), true);
}

static __always_inline bool needs_search(struct process *process, struct task_struct *task)
{
    if (process->verdict != NOT_PYTHON)
        return process->verdict == UNDECIDED;
    return (__s32)process->ticks_left-- <= 0 ||
           process->code_pages != BPF_CORE_READ(task, mm, exec_vm);
}

/* What is known of the current process, or NULL. CPython is announced as soon as it is found.
 * `running` is the address of the thread's machine code, or 0. */
static __always_inline struct process *own_process(__u32 pid, enum trigger trigger, __u64 running)
{
    struct task_struct *task = current_task();
    const struct sample_program program = program_of(task, pid);
    struct process *process = find_process(&program);
    struct inquiry *inquiry = scratch(&inquiries, trigger);

    if (!inquiry || !BPF_CORE_READ(task, mm))
        return process;
    if (!process || needs_search(process, task)) {
        __builtin_memset(&inquiry->process, 0, sizeof(inquiry->process));
        inquiry->process.program = program;
        inquiry->process.missed = process && process->verdict == UNDECIDED ? process->missed : 0;
        decide(inquiry, running);
        bpf_map_update_elem(&processes, &pid, &inquiry->process, BPF_ANY);
        process = find_process(&program);
    }
    if (process && process->verdict > NOT_PYTHON && !process->is_announced)
        process->is_announced = announce(&inquiry->announcement, process);
    return process;
}

#endif
