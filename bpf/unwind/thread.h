/* Finds the PyThreadState of a thread. */
#ifndef UNWIND_THREAD_H
#define UNWIND_THREAD_H

#include "unwind/python.h"

#define THREADS_LIMIT 16384

/* A thread has a state in each interpreter that it has entered, and one at most is active. */
enum rank { NOT_OURS, IDLE, IN_PYTHON, ACTIVE };

/* What the last search for a thread found. It is checked before each use. A thread of C's own has
 * no state, and since new states come first, that holds while another's stays the first. */
struct thread_hint {
    __u64 state;
    __u64 owner; /* of that state, if it is another's */
};

struct thread {
    /* Given; the rest starts as zeros. */
    __u32 id;      /* in its own PID namespace */
    __u64 pointer; /* only for the first thread: pthread_self(), or less than a page above it */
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
    /* 3.12 keeps it at the start of a _PyCFrame. */
    return minor_of(python) == 12 && PEEK(frame, holder) ? frame : holder;
}

/* Takes the state if it is the best so far. Returns its thread's ID, or 0.
 *
 * After a fork that CPython is not told of, as uWSGI's, the first thread's state has the parent's
 * ID, and only its pthread ID is right. Later threads go by their ID, as they can get the pthread
 * ID of one that the fork has left behind. */
static __always_inline __u64 consider(struct thread *thread, const struct cpython *python,
                                      __u64 state)
{
    __u64 ids[2], id, frame;
    __u32 status;
    enum rank rank;

    PEEK(ids, state + python->offsets[THREAD_NATIVE_ID] - THREAD_ID_BEFORE_NATIVE_ID);
    id = ids[1];
    if (!id || (id != thread->id && thread->pointer - ids[0] >= PAGE_BYTES))
        return id;
    if (!PEEK(status, state + python->offsets[THREAD_STATUS]) ||
        (status & (THREAD_IS_BOUND | THREAD_IS_UNBOUND)) != THREAD_IS_BOUND)
        return 0;
    frame = current_frame(python, state);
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

/* Sets `state`, `frame` and `rank`. Returns false if the lists of states cannot be read. */
__noinline int find_thread(struct thread *thread, const struct cpython *python)
{
    struct thread_search search = {thread, python};
    struct thread_hint first = {0};
    __u64 second = 0;

    if (!thread || !python)
        return false;
    if (thread->hint.state && !thread->hint.owner)
        consider(thread, python, thread->hint.state);
    if (thread->rank == ACTIVE)
        return true;
    if (!PEEK(thread->interpreter, python->runtime + python->offsets[RUNTIME_INTERPRETERS]))
        return false;
    if (thread->interpreter &&
        PEEK(second, thread->interpreter + python->offsets[INTERPRETER_NEXT]) && !second) {
        if (thread->rank != NOT_OURS)
            return true;
        PEEK(first.state, thread->interpreter + python->offsets[INTERPRETER_THREADS]);
        PEEK(first.owner, first.state + python->offsets[THREAD_NATIVE_ID]);
        if (first.owner && thread->hint.state == first.state && thread->hint.owner == first.owner)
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
