/* What each target runs. It is found out at the program's first event, and told to the collector.
 */
#ifndef PROGRAMS_BPF_H
#define PROGRAMS_BPF_H

#include <linux/auxvec.h>

#include "cpu_time.bpf.h"
#include "file.bpf.h"
#include "reader.bpf.h"
#include "unwind/region.h"

#define PROGRAMS_LIMIT 16384
#define TICKS_BETWEEN_SEARCHES 32
#define SEARCH_REST_NS 10000000
#define AUXV_LIMIT 32

struct fs_struct {
    struct path pwd;
} RELOCATED;

struct program {
    struct program_id id;
    __u32 verdict;
    __u32 is_announced;
    __u64 missed_ns;         /* of ticks while it was undecided */
    __s64 ticks_left;        /* NOT_PYTHON holds for so many more ticks... */
    __u64 code_pages;        /* ...unless a library is loaded */
    __u64 events_since_load; /* while the agent is looked for */
    __u64 searched_ns;
    struct cpython python;
};

struct {
    __uint(type, BPF_MAP_TYPE_LRU_HASH);
    __uint(max_entries, PROGRAMS_LIMIT);
    __type(key, __u32);
    __type(value, struct program);
} programs SEC(".maps");

struct program_search {
    struct program program;
    struct python_search python;
    struct python_record announcement;
};

SCRATCH(searches, struct program_search, TRIGGERS);

const volatile bool wants_regions;

static __always_inline struct program_id program_of(struct task_struct *task, __u32 pid)
{
    return (struct program_id){BPF_CORE_READ(task, group_leader, start_time), pid,
                               BPF_CORE_READ(task, self_exec_id)};
}

static __always_inline struct program *find_program(const struct program_id *id)
{
    struct program *program = bpf_map_lookup_elem(&programs, &id->pid);

    return program && program->id.started_ns == id->started_ns && program->id.execs == id->execs
               ? program
               : NULL;
}

static __always_inline __u64 program_headers(struct mm_struct *memory)
{
    void *vector = (void *)memory + bpf_core_field_offset(struct mm_struct, saved_auxv);
    __u64 entry[2];

    for (int i = 0; i < AUXV_LIMIT; i++) {
        if (bpf_probe_read_kernel(entry, sizeof(entry), vector + i * sizeof(entry)) || !entry[0])
            break;
        if (entry[0] == AT_PHDR)
            return entry[1];
    }
    return 0;
}

/* Works out `search->program` for the current process. */
__noinline int decide(struct program_search *search, __u64 running)
{
    struct task_struct *task = current_task();
    struct mm_struct *memory = BPF_CORE_READ(task, mm);

    if (!search)
        return 0;
    search->program.is_announced = false;
    search->program.searched_ns = bpf_ktime_get_ns();
    search->program.ticks_left = TICKS_BETWEEN_SEARCHES;
    search->program.events_since_load = 0;
    search->program.code_pages = BPF_CORE_READ(memory, exec_vm);
    search->program.verdict = find_python(&search->python, program_headers(memory), running);
    search->program.python = search->python.python;
    return 0;
}

/* Returns whether the collector will hear of it. */
__noinline int announce(struct python_record *record, const struct program *program)
{
    struct task_struct *task = current_task();
    struct mm_struct *memory = BPF_CORE_READ(task, mm);
    struct fs_struct *folders = BPF_CORE_READ(task, fs);
    __u64 start = BPF_CORE_READ(memory, arg_start), size = BPF_CORE_READ(memory, arg_end) - start;

    if (!record || !program)
        return false;
    record->kind = RECORD_PYTHON;
    record->parent = process_id(BPF_CORE_READ(task, real_parent));
    record->program = program->id;
    record->cpu_ns = process_cpu_ns(task);
    record->python = program->python;
    record->verdict = program->verdict;
    record->missed_ns = program->missed_ns;
    if (size > ARGUMENTS_SIZE)
        size = ARGUMENTS_SIZE;
    record->arguments_size = peek(record->arguments, size, start) ? size : 0;
    read_names(record->executable.names, &record->executable.size,
               visible_path(BPF_CORE_READ(memory, exe_file)));
    read_names(record->folder.names, &record->folder.size, &folders->pwd);
    return send(record, sizeof(*record), true);
}

static __always_inline bool needs_search(struct program *program, struct task_struct *task,
                                         enum trigger trigger)
{
    /* Switches can come far more often than the collector can bring a page in. */
    if (program->verdict != NOT_PYTHON)
        return program->verdict == UNDECIDED &&
               (trigger != TRIGGER_SWITCH ||
                bpf_ktime_get_ns() - program->searched_ns > SEARCH_REST_NS);
    return (trigger == TRIGGER_TICK && program->ticks_left-- <= 0) ||
           program->code_pages != BPF_CORE_READ(task, mm, exec_vm);
}

/* The agent can be loaded at any time, and is not on the list of libraries as soon as it is mapped.
 * So it is looked for at the first event after a load, the second, the fourth and so on. */
__noinline int look_for_agent(struct program *program, struct symbol_search *search)
{
    struct task_struct *task = current_task();
    struct mm_struct *memory = BPF_CORE_READ(task, mm);
    __u64 code_pages = BPF_CORE_READ(memory, exec_vm), events;

    if (!program || !search)
        return 0;
    events = program->code_pages == code_pages ? program->events_since_load + 1 : 1;
    program->events_since_load = events;
    program->code_pages = code_pages;
    if (!(events & (events - 1)))
        find_agent(&program->python, search, program_headers(memory));
    return 0;
}

/* What is known of the current process, or NULL. CPython is announced as soon as it is found.
 * `running` is the address of the thread's machine code, or 0. */
static __always_inline struct program *own_program(__u32 pid, enum trigger trigger, __u64 running)
{
    struct task_struct *task = current_task();
    const struct program_id id = program_of(task, pid);
    struct program *program = find_program(&id);
    struct program_search *search = scratch(&searches, trigger);

    if (!search || !BPF_CORE_READ(task, mm))
        return program;
    if (!program || needs_search(program, task, trigger)) {
        search->program.id = id;
        search->program.missed_ns =
            program && program->verdict == UNDECIDED ? program->missed_ns : 0;
        decide(search, running);
        bpf_map_update_elem(&programs, &pid, &search->program, BPF_ANY);
        program = find_program(&id);
    }
    if (program && program->verdict > NOT_PYTHON && !program->is_announced)
        program->is_announced = announce(&search->announcement, program);
    if (wants_regions && program && program->verdict == PYTHON && !program->python.regions)
        look_for_agent(program, &search->python.symbols);
    return program;
}

#endif
