/* One occurrence of something, on its way to a counter, a row or a probe. */
#ifndef AGENT_HIT_H
#define AGENT_HIT_H

#include "agent/frames.h"
#include "agent/state.h"

#define NO_PLACE (-1)

struct vmt_hit {
    struct interp *interp;
    struct writer_state *state;
    const struct frame *frame; /* NULL if an extension has fired the event, or if none is needed */
    const struct frame *announced; /* it and its callers have been: see stacks.h. Or NULL. */
    PyObject *code;                /* a code object, anything like one from an extension, or NULL */
    int offset;                    /* in bytes, as sys.monitoring gives it */
    int place; /* the offset of the instruction that has the line; or NO_PLACE, and then: */
    int line;
    /* The detail text is one of these two, if any. */
    const char *label;
    PyObject *subject;
    bool subject_is_key; /* a str stands for itself, not for its type */
    long number;
};

/* A hit at the instruction that the frame is at. The frame may be NULL. */
static inline struct vmt_hit hit_in(struct interp *interp, const struct frame *frame)
{
    struct vmt_hit hit = {.interp = interp, .frame = frame, .place = NO_PLACE};

    if (frame) {
        hit.code = frame_code(frame);
        hit.offset = hit.place = frame_offset(frame);
    }
    return hit;
}

/* A hit at whatever Python code the thread is running, if any. */
static inline struct vmt_hit hit_here(struct interp *interp)
{
    return hit_in(interp, frame_first_visible(frame_on_top()));
}

#endif
