/* The thread and the call that a hit belongs to. See runtime/stacks.h.
 *
 * The events that start and resume a frame announce it. They are on whenever events or allocations
 * are counted by stack. What is rarer walks the whole stack each time, until that proves costly.
 *
 * A tracer's own frames give no events, and nothing in them tells them from the program's. Where
 * that proves costly, the events that end a frame are on too, and keep the thread's `innermost`. */
#ifndef AGENT_STACKS_H
#define AGENT_STACKS_H

#include "agent/frames.h"
#include "agent/state.h"
#include "runtime/stacks.h"

#define STARTS (VMT_WANT(PY_START) | VMT_WANT(PY_RESUME) | VMT_WANT(PY_THROW))
#define ENDS (VMT_WANT(PY_RETURN) | VMT_WANT(PY_YIELD) | VMT_WANT(PY_UNWIND))

static inline bool stacks_are_announced(const struct interp *interp)
{
    return (interp->tool.enabled & STARTS) == STARTS;
}

static inline bool stacks_have_ends(const struct interp *interp)
{
    return (interp->tool.enabled & (STARTS | ENDS)) == (STARTS | ENDS);
}

static inline struct vmt_frame stacks_describe(const struct frame *frame, long offset)
{
    const PyObject *code = frame_code(frame);

    return (struct vmt_frame){frame, (const char *)code + offset,
                              VMT_AS(PyCodeObject, code)->co_version};
}

/* The call of an announced frame, if its note or its caller's leads there; or 0. The writer must
 * have `stacks`. */
static inline uint32_t stacks_known_call(const struct vmt_writer *writer, const struct frame *frame)
{
    uint32_t call = vmt_stacks_noted(writer, frame);
    const struct frame *caller;

    if (call)
        return call;
    caller = frame_first_visible(frame->previous);
    if (!caller || !(call = vmt_stacks_noted(writer, caller)))
        return 0;
    call = (uint32_t)vmt_rows_cached(
        writer, vmt_stacks_key(stacks_describe(caller, frame_offset(caller)), call,
                               VMT_AS(PyCodeObject, frame_code(frame))->co_version));
    if (call)
        vmt_stacks_take_note(writer, frame, call);
    return call;
}

/* The cache's key for the calling thread's record. */
static inline struct vmt_row_key stacks_thread_key(void)
{
    return (struct vmt_row_key){
        .where = (const void *)FRAME_FIELD(uintptr_t, PyThreadState_Get(), tid),
        .version = 1,
        .slot = VMT_CACHED_THREAD,
    };
}

/* The events that must be on for the stacks of these events and of all else that is counted. */
uint32_t stacks_events(struct interp *interp, uint32_t events);

void stacks_follow_in_full(struct interp *interp, const struct vmt_writer *writer, uint32_t event,
                           const struct frame *frame);

/* For one of STARTS or ENDS. A function that Python code has called is no part of a throw. */
static inline void stacks_follow(struct interp *interp, const struct vmt_writer *writer,
                                 uint32_t event, const struct frame *frame)
{
    if (event == VMT_WANT(PY_START) && !stacks_have_ends(interp) &&
        FRAME_FIELD(uint8_t, frame, owner) != OWNED_BY_GENERATOR &&
        FRAME_FIELD(uint8_t, frame->previous, owner) < OWNED_BY_INTERPRETER)
        vmt_stacks_announce(writer, frame);
    else
        stacks_follow_in_full(interp, writer, event, frame);
}

/* Sets `announced` for a hit that is no event. */
void stacks_locate(struct vmt_hit *hit);

/* The context for the key of a hit's row. */
uint32_t stacks_context(const struct vmt_hit *hit);

#endif
