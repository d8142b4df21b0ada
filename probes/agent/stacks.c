#include "agent/stacks.h"

#include "agent/threads.h"

/* Walks are costly once they have taken a quarter of the time for a while. */
#define WALK_SHARE 4
#define WALK_CREDIT_NS 10000000
#define LONGEST_WALK_NS 500000 /* the thread may have been off its CPU */

uint32_t stacks_events(struct interp *interp, uint32_t events)
{
    if (!VMT_WANTED(&interp->shared.counting, BY_STACK) ||
        (VMT_WANTED(&interp->shared.counting, LIGHT) && !(events & VMT_WANTS_INSTRUMENTED)))
        return interp->stacks.events = 0;
    if (events || VMT_WANTED(&interp->shared.counting, ALLOCS))
        return STARTS | interp->stacks.events;
    return interp->stacks.events;
}

static void set_innermost(struct interp *interp, const struct frame *frame)
{
    struct thread *thread = thread_here(interp);

    if (thread)
        thread->innermost = frame;
}

static inline const struct frame *caller_at_yield(const struct frame *frame)
{
    const struct frame *caller = frame->previous;

    if (caller && FRAME_FIELD(uint8_t, caller, owner) >= OWNED_BY_INTERPRETER)
        caller = caller->previous;
    return caller && frame_is_at_yield(caller) ? caller : NULL;
}

/* While throw() passes through generators to what they await, they are among the callers without
 * having resumed. They are announced together when the throw is first seen. It then resumes them
 * one by one, and `throw_target` is the next. */
static void announce_throw(const struct vmt_writer *writer, const struct frame *caller, bool is_new)
{
    writer->stacks->throw_target = caller;
    for (; is_new && caller; caller = caller_at_yield(caller))
        vmt_stacks_announce(writer, caller);
}

void stacks_follow_in_full(struct interp *interp, const struct vmt_writer *writer, uint32_t event,
                           const struct frame *frame)
{
    const struct frame *caller;
    bool is_target;

    if (stacks_have_ends(interp))
        set_innermost(interp, event & ENDS ? frame_first_visible(frame->previous) : frame);
    if (event & ENDS || !writer->stacks)
        return;
    vmt_stacks_announce(writer, frame);
    is_target = frame == writer->stacks->throw_target;
    if (is_target)
        writer->stacks->throw_target = NULL;
    if ((caller = caller_at_yield(frame)))
        announce_throw(writer, caller, !is_target || event != VMT_WANT(PY_THROW));
}

/* The frame may be about to be announced, so its note is dropped. */
void stacks_locate(struct vmt_hit *hit)
{
    const struct vmt_writer *writer = hit->state->writer;
    const struct frame *caller;

    if (!hit->frame || !stacks_are_announced(hit->interp))
        return;
    if (FRAME_FIELD(int, PyThreadState_Get(), tracing)) {
        const struct thread *thread =
            stacks_have_ends(hit->interp) ? thread_here(hit->interp) : NULL;

        hit->announced = thread ? thread->innermost : NULL;
        return;
    }
    hit->announced = hit->frame;
    if (stacks_have_ends(hit->interp))
        set_innermost(hit->interp, frame_first_visible(hit->frame->previous));
    vmt_stacks_announce(writer, hit->frame);
    if (writer->stacks && hit->frame != writer->stacks->throw_target &&
        (caller = caller_at_yield(hit->frame)))
        announce_throw(writer, caller, caller != writer->stacks->throw_target);
}

/* Asks for the events that would have spared a walk. Without a GIL, a lost update only delays that.
 */
static void note_walk(struct interp *interp, int64_t began_ns)
{
    int64_t now = vmt_now_ns(), due = interp->stacks.due_ns > now ? interp->stacks.due_ns : now;
    uint32_t events = stacks_are_announced(interp) ? STARTS | ENDS : STARTS;

    due += WALK_SHARE * (now - began_ns < LONGEST_WALK_NS ? now - began_ns : LONGEST_WALK_NS);
    interp->stacks.due_ns = due;
    if (due - now > WALK_CREDIT_NS && events & ~interp->stacks.events) {
        interp->stacks.events = events;
        interp->stacks.due_ns = 0;
        interp_make_stale(interp);
    }
}

static uint32_t thread_record(struct vmt_writer *writer)
{
    struct vmt_row_entry entry = {.key = stacks_thread_key()};

    if (!(writer->row_wants & VMT_WANT(BY_THREAD)))
        return 0;
    entry.value = vmt_rows_cached(writer, entry.key);
    if (!entry.value) {
        entry.value = vmt_rows_thread((uintptr_t)entry.key.where);
        vmt_rows_remember(writer, entry, true);
    }
    return (uint32_t)entry.value;
}

uint32_t stacks_context(const struct vmt_hit *hit)
{
    struct vmt_writer *writer = hit->state->writer;
    uint32_t call = 0;

    if (!(writer->row_wants & VMT_WANT(BY_STACK)))
        return writer->row_wants & VMT_WANT(BY_THREAD) ? thread_record(writer) : 0;
    if (!hit->announced) {
        int64_t began_ns = vmt_now_ns();

        call = vmt_stacks_find(writer, hit, thread_record(writer));
        note_walk(hit->interp, began_ns);
    } else if (hit->announced == hit->frame && writer->stacks) {
        call = stacks_known_call(writer, hit->frame);
    }
    return call ? call : vmt_stacks_find(writer, hit, thread_record(writer));
}

struct vmt_frame vmt_host_frame(const struct vmt_hit *hit)
{
    struct vmt_frame frame;

    if (!hit->frame)
        return (struct vmt_frame){0};
    frame = stacks_describe(hit->frame, hit_place(hit));
    if (hit->announced != hit->frame)
        frame.address = NULL;
    return frame;
}

void vmt_host_visit_callers(const struct vmt_hit *hit,
                            bool (*visit)(const struct vmt_hit *caller, void *context),
                            void *context)
{
    const struct frame *frame = hit->frame ? hit->frame->previous : frame_on_top();
    bool is_announced = hit->frame && hit->announced == hit->frame;

    for (; (frame = frame_first_visible(frame)); frame = frame->previous) {
        struct vmt_hit caller = hit_in(hit->interp, frame);

        caller.state = hit->state;
        caller.is_sample = hit->is_sample;
        is_announced |= frame == hit->announced;
        caller.announced = is_announced ? frame : NULL;
        if (!visit(&caller, context))
            return;
    }
}
