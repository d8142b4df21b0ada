/* Finds the PyThreadState of the current thread. */
#ifndef SAMPLE_THREAD_BPF_H
#define SAMPLE_THREAD_BPF_H

#include "sample_process.bpf.h"

#define THREADS_LIMIT 16384

struct thread_struct {
    unsigned long fsbase; /* x86-64 */
    struct {
        unsigned long tp_value;
    } uw; /* aarch64 */
} RELOCATED;

struct task_struct___registers {
    struct thread_struct thread;
} RELOCATED;

/* A thread has a state in each interpreter that it has entered, and one at most is active. */
enum rank { NOT_OURS, IDLE, IN_PYTHON, ACTIVE };

/* What the last search for a thread found. It is checked before each use. A thread of C's own has
 * no state, and since new states come first, that holds while another's stays the first. */
struct finding {
    __u64 state;
    __u64 owner; /* of that state, if it is another's */
};

struct {
    __uint(type, BPF_MAP_TYPE_LRU_HASH);
    __uint(max_entries, THREADS_LIMIT);
    __type(key, __u32);
    __type(value, struct finding);
} findings SEC(".maps");

struct thread {
    __u64 state;
    __u64 frame;
    __u32 rank;

    __u32 id;
    __u64 pointer;
    __u64 interpreter; /* the next to be searched */
    __u64 candidate;
    __u64 landmark;
    bool is_starting; /* a state has no thread yet, and may be meant for this one */
    bool is_done;
};

struct thread_search {
    struct thread *thread;
    const struct process *process;
};

/* Brent's method: a list that is a circle comes back to the last of a few of its members. */
static __always_inline bool is_circling(__u64 *landmark, __u32 step, __u64 member)
{
    if (member == *landmark)
        return true;
    if (!(step & (step - 1)))
        *landmark = member;
    return false;
}

/* The ID that the thread has in its own PID namespace. */
static __always_inline __u32 native_id(void)
{
    struct task_struct *task = current_task();
    struct pid *pid = BPF_CORE_READ(task, thread_pid);
    struct upid *upid = (void *)pid + bpf_core_field_offset(struct pid, numbers) +
                        (__u64)BPF_CORE_READ(pid, level) * bpf_core_type_size(struct upid);

    return BPF_CORE_READ(upid, nr);
}

/* pthread_self() is this on x86-64, and less than a page below it on aarch64. */
static __always_inline __u64 thread_pointer(void)
{
    struct task_struct___registers *task = (void *)current_task();

    if (bpf_core_field_exists(task->thread.fsbase))
        return BPF_CORE_READ(task, thread.fsbase);
    return BPF_CORE_READ(task, thread.uw.tp_value);
}

/* Takes the state if it is the best so far. Returns its thread's ID, or 0.
 *
 * After a fork that CPython is not told of, as uWSGI's, the first thread's state has the parent's
 * ID, and only its pthread ID is right. Later threads go by their ID, as they can get the pthread
 * ID of one that the fork has left behind. */
static __always_inline __u64 consider(struct thread *thread, const struct process *process,
                                      __u64 state)
{
    __u64 ids[2], id, frame, holder;
    __u32 status;
    enum rank rank;

    PEEK(ids, state + process->offsets[THREAD_NATIVE_ID] - THREAD_ID_BEFORE_NATIVE_ID);
    id = ids[1];
    if (!id || (id != thread->id && thread->pointer - ids[0] >= PAGE_BYTES))
        return id;
    if (!PEEK(status, state + process->offsets[THREAD_STATUS]) ||
        (status & (THREAD_IS_BOUND | THREAD_IS_UNBOUND)) != THREAD_IS_BOUND ||
        !PEEK(frame, state + process->offsets[THREAD_FRAME]))
        return 0;
    /* 3.12 keeps it at the start of a _PyCFrame. If that is unreadable, so is the "frame". */
    holder = frame;
    if (minor_of(process) == 12 && !PEEK(frame, holder))
        frame = holder;
    rank = status & THREAD_IS_ACTIVE ? ACTIVE : frame ? IN_PYTHON : IDLE;
    if (rank > thread->rank) {
        thread->rank = rank;
        thread->state = state;
        thread->frame = frame;
    }
    return id;
}

static long try_state(__u32 step, struct thread_search *search)
{
    const struct process *process = search->process;
    struct thread *thread = search->thread;
    __u64 state = thread->candidate, interpreter = thread->interpreter;

    thread->is_done = !state && !interpreter;
    if (thread->is_done || is_circling(&thread->landmark, step, state ?: interpreter))
        return 1;
    if (!state)
        return !PEEK(thread->candidate, interpreter + process->offsets[INTERPRETER_THREADS]) ||
               !PEEK(thread->interpreter, interpreter + process->offsets[INTERPRETER_NEXT]);
    if (!consider(thread, process, state))
        thread->is_starting = true;
    thread->is_done = thread->rank == ACTIVE;
    return thread->is_done || !PEEK(thread->candidate, state + process->offsets[THREAD_NEXT]);
}

/* Sets `state`, `frame` and `rank`. Returns false if the lists of states cannot be read. */
__noinline int find_thread(struct thread *thread, const struct process *process)
{
    const __u32 key = bpf_get_current_pid_tgid();
    const struct finding *last = bpf_map_lookup_elem(&findings, &key);
    struct thread_search search = {thread, process};
    struct finding first = {0};
    __u64 second = 0;

    if (!thread || !process)
        return false;
    __builtin_memset(thread, 0, sizeof(*thread));
    thread->id = native_id();
    thread->pointer = is_thread(current_task()) ? 0 : thread_pointer();
    if (last && !last->owner)
        consider(thread, process, last->state);
    if (thread->rank == ACTIVE)
        return true;
    if (!PEEK(thread->interpreter, process->runtime + process->offsets[RUNTIME_INTERPRETERS]))
        return false;
    if (thread->interpreter &&
        PEEK(second, thread->interpreter + process->offsets[INTERPRETER_NEXT]) && !second) {
        if (thread->rank != NOT_OURS)
            return true;
        PEEK(first.state, thread->interpreter + process->offsets[INTERPRETER_THREADS]);
        PEEK(first.owner, first.state + process->offsets[THREAD_NATIVE_ID]);
        if (last && first.owner && last->state == first.state && last->owner == first.owner)
            return true;
    }
    bpf_loop(THREADS_LIMIT, try_state, &search, 0);
    if (thread->rank != NOT_OURS)
        first = (struct finding){thread->state};
    if (thread->rank != NOT_OURS || (thread->is_done && !thread->is_starting))
        bpf_map_update_elem(&findings, &key, &first, BPF_ANY);
    return thread->is_done;
}

#endif
