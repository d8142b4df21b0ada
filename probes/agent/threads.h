/* Gives each thread the writer with which it counts. */
#ifndef AGENT_THREADS_H
#define AGENT_THREADS_H

#include "agent/frames.h"
#include "agent/state.h"

extern pthread_key_t threads_key;

/* Once, before anything else here. */
bool threads_begin(void);

/* The calling thread, with its writer up to date; NULL without memory, which the block says. */
struct thread *threads_bind(struct interp *interp);

/* Contexts matter once a task has had a region. */
static inline bool thread_has_changed_context(const struct interp *interp,
                                              const struct thread *thread)
{
    return interp->shared.task_variable &&
           thread->context_version != FRAME_FIELD(uint64_t, PyThreadState_Get(), context_version);
}

/* The calling thread has just done so. */
void threads_follow_context(struct interp *interp);

static inline struct thread *thread_here(struct interp *interp)
{
    struct thread *thread = pthread_getspecific(threads_key);

    if (__builtin_expect(thread && thread->interp == interp &&
                             thread->generation ==
                                 __atomic_load_n(&interp->generation, __ATOMIC_RELAXED) &&
                             !thread_has_changed_context(interp, thread),
                         1))
        return thread;
    return threads_bind(interp);
}

/* Never NULL. It is good until the thread next calls CPython in a way that can block. */
static inline struct writer_state *writer_state_here(struct interp *interp)
{
    struct thread *thread = interp->per_thread ? thread_here(interp) : NULL;

    return thread ? &thread->writer_state : &interp->writer_state;
}

/* NULL while nothing is counted. */
static inline struct vmt_writer *writer_here(struct interp *interp)
{
    return writer_state_here(interp)->writer;
}

/* The same inside malloc(), which the thread may have called from here. It may be out of date. */
struct vmt_writer *threads_writer_in_allocator(struct interp *interp);

/* Makes every writer suit what the interpreter counts. No other thread of it may be running. */
void threads_update_writers(struct interp *interp);
/* Likewise, for an interpreter that has ended. */
void threads_leave(struct interp *interp);

/* Until vmt_host_unlock_regions(). */
void threads_lock_regions(struct interp *interp);

/* For a thread that the caller is about to start, and then in that thread. */
struct new_thread {
    uint64_t id;
    struct vmt_lineage lineage;
};
struct new_thread threads_prepare_child(struct interp *interp);
void threads_begin_child(struct interp *interp, const struct new_thread *child);

/* In a forked child: the first at once, and the second before the next threads_update_writers(). */
void threads_after_fork(void);
void threads_drop_others(void);

#endif
