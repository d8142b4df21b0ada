/* Finds the PyThreadState of a thread. */
#ifndef UNWIND_THREAD_H
#define UNWIND_THREAD_H

#include "unwind/gil.h"

#define THREADS_LIMIT 16384

/* A thread has a state in each interpreter that it has entered, and one at most is active. */
enum rank { NOT_OURS, IDLE, IN_PYTHON, ACTIVE };

/* What the last search for a thread found. It is checked before each use. A thread of C's own has
 * no state, and since new states come first, that holds while another's stays the first. */
struct thread_hint {
    __u64 state;
    __u64 serial; /* of that state, if it is another's */
};

struct thread {
    /* Given; the rest starts as zeros. */
    __u32 id;                /* in its own PID namespace */
    bool is_first;           /* of its process */
    __u64 pointer;           /* pthread_self(), or less than a page above it; see is_of_thread() */
    struct thread_hint hint; /* is brought up to date */

    /* Found. */
    __u64 state;
    __u64 frame;
    __u32 rank;

    /* The search's own. */
    __u64 interpreter; /* the next to be searched */
    __u64 candidate;
    __u64 checkpoint;
    bool is_starting; /* a state has no thread yet, and may be meant for this one */
    bool is_done;
};

struct thread_search {
    struct thread *thread;
    const struct cpython *python;
};

/* Brent's method: a list that is a circle comes back to the last of a few of its members. */
static __always_inline bool is_circling(__u64 *checkpoint, __u32 step, __u64 member)
{
    if (member == *checkpoint)
        return true;
    if (!(step & (step - 1)))
        *checkpoint = member;
    return false;
}

/* 0 if there is none. If that cannot be told, it is an address at which there is no frame. */
static __always_inline __u64 current_frame(const struct cpython *python, __u64 state)
{
    __u64 frame, holder;

    if (!PEEK(holder, state + python->offsets[THREAD_FRAME]))
        return state;
    /* 3.11 and 3.12 keep it in a _PyCFrame. */
    if (minor_of(python) != 11 && minor_of(python) != 12)
        return holder;
    return PEEK(frame, holder + python->offsets[CFRAME_FRAME]) ? frame : holder;
}

/* `ids` are a state's pthread ID and, from 3.11, its kernel's ID.
 *
 * After a fork that CPython is not told of, as uWSGI's, the first thread's state has the parent's
 * ID, and only its pthread ID is right. Later threads go by their ID where there is one, as they
 * can get the pthread ID of one that the fork has left behind. */
static __always_inline bool is_of_thread(const struct thread *thread, const struct cpython *python,
                                         const __u64 ids[2])
{
    bool has_id = python->offsets[THREAD_NATIVE_ID];

    return (has_id && ids[1] == thread->id) ||
           ((thread->is_first || !has_id) && thread->pointer - ids[0] < PAGE_BYTES);
}

/* Takes the state if it is the best so far. Returns whether it has a thread yet. */
static __always_inline bool consider(struct thread *thread, const struct cpython *python,
                                     __u64 state)
{
    bool has_status = minor_of(python) >= 12, is_active;
    __u64 ids[2], frame;
    __u32 status = 0;
    enum rank rank;

    PEEK(ids, state + python->offsets[THREAD_ID]);
    /* A thread that starts gives its state the two IDs, with a system call between them. */
    if (!ids[0] || (has_status && !ids[1]))
        return false;
    /* An older state has its maker's IDs until its own thread counts itself in. */
    if (!is_of_thread(thread, python, ids))
        return has_status || (PEEK(status, state + python->offsets[THREAD_STATUS]) && status);
    if (!PEEK(status, state + python->offsets[THREAD_STATUS]) ||
        (has_status && (status & (THREAD_IS_BOUND | THREAD_IS_UNBOUND)) != THREAD_IS_BOUND))
        return false;
    is_active = has_status ? status & THREAD_IS_ACTIVE : has_the_one_gil(python, state);
    frame = current_frame(python, state);
    rank = is_active ? ACTIVE : frame ? IN_PYTHON : IDLE;
    if (rank > thread->rank) {
        thread->rank = rank;
        thread->state = state;
        thread->frame = frame;
    }
    return true;
}

static long try_state(__u32 step, struct thread_search *search)
{
    const struct cpython *python = search->python;
    struct thread *thread = search->thread;
    __u64 state = thread->candidate, interpreter = thread->interpreter;

    thread->is_done = !state && !interpreter;
    if (thread->is_done || is_circling(&thread->checkpoint, step, state ?: interpreter))
        return 1;
    if (!state)
        return !PEEK(thread->candidate, interpreter + python->offsets[INTERPRETER_THREADS]) ||
               !PEEK(thread->interpreter, interpreter + python->offsets[INTERPRETER_NEXT]);
    if (!consider(thread, python, state))
        thread->is_starting = true;
    thread->is_done = thread->rank == ACTIVE;
    return thread->is_done || !PEEK(thread->candidate, state + python->offsets[THREAD_NEXT]);
}

/* Before 3.12, a state that has been freed looks like an idle one. Before 3.11, one that a fork has
 * left behind passes for ours until our own has taken the GIL. */
static __always_inline bool may_have_a_later_state(const struct thread *thread,
                                                   const struct cpython *python)
{
    __u64 holder, ids[2];

    if (minor_of(python) < 12 && thread->rank == IDLE)
        return true;
    return minor_of(python) < 11 && PEEK(holder, find_gil(python, 0) + GIL_HOLDER(false)) &&
           holder != thread->state && PEEK(ids, holder + python->offsets[THREAD_ID]) &&
           is_of_thread(thread, python, ids);
}

/* Sets `state`, `frame` and `rank`. Returns false if the lists of states cannot be read. */
__noinline int find_thread(struct thread *thread, const struct cpython *python)
{
    struct thread_search search = {thread, python};
    struct thread_hint first = {0};
    __u64 second = 0;

    if (!thread || !python)
        return false;
    if (thread->hint.state && !thread->hint.serial)
        consider(thread, python, thread->hint.state);
    if (thread->rank == ACTIVE)
        return true;
    if (!PEEK(thread->interpreter, python->runtime + python->offsets[RUNTIME_INTERPRETERS]))
        return false;
    if (thread->interpreter &&
        PEEK(second, thread->interpreter + python->offsets[INTERPRETER_NEXT]) && !second) {
        if (thread->rank != NOT_OURS && !may_have_a_later_state(thread, python))
            return true;
        PEEK(first.state, thread->interpreter + python->offsets[INTERPRETER_THREADS]);
        PEEK(first.serial, first.state + python->offsets[THREAD_SERIAL]);
        if (first.serial && thread->hint.state == first.state &&
            thread->hint.serial == first.serial)
            return true;
    }
    bpf_loop(THREADS_LIMIT, try_state, &search, 0);
    if (thread->rank != NOT_OURS)
        first = (struct thread_hint){thread->state, 0};
    if (thread->rank != NOT_OURS || (thread->is_done && !thread->is_starting))
        thread->hint = first;
    return thread->is_done;
}

#endif
