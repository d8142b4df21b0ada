/* The interpreter's own frames. They are read in place: to ask for a frame object would allocate.
 */
#ifndef AGENT_FRAMES_H
#define AGENT_FRAMES_H

#include "agent/abi.h"
#include "python/hit.h"

#define CODE_UNIT 2 /* bytes */
#define NO_PLACE (-1)

/* How every version's _PyInterpreterFrame begins. */
struct frame {
    uintptr_t code; /* its lowest bits may be tags */
    const struct frame *previous;
    const void *unread[4];
    const PyFrameObject *frame_obj;
    const uint8_t *instr_ptr; /* in 3.12, the last code unit that has been read */
};

enum frame_owner { OWNED_BY_GENERATOR = 1, OWNED_BY_INTERPRETER = 3 /* and all above */ };

/* What differs between versions: offsets in bytes, and an opcode. */
struct frame_layout {
    uint16_t current_frame;   /* in a thread state; in 3.12, of a pointer to it */
    uint16_t tid;             /* in a thread state */
    uint16_t tracing;         /* likewise */
    uint16_t context_version; /* likewise */
    uint16_t owner;           /* in a frame */
    uint16_t first_traceable; /* in a code object */
    uint8_t instrumented_resume;
    bool is_312;
};

extern struct frame_layout frame_layout __attribute__((visibility("hidden")));

/* Once, after abi_check(). */
void frames_begin(void);

#define FRAME_FIELD(type, start, offset)                                                           \
    (*(type const *)((const char *)(start) + frame_layout.offset))

static inline PyObject *frame_code(const struct frame *frame)
{
    return (PyObject *)(frame->code & ~(uintptr_t)3);
}

/* In bytes, of the instruction that it is at. */
static inline int frame_offset(const struct frame *frame)
{
    return PyUnstable_InterpreterFrame_GetLasti((struct _PyInterpreterFrame *)frame);
}

/* The thread's innermost, of any kind; or NULL. */
static inline const struct frame *frame_on_top_of(const PyThreadState *thread)
{
    const void *found = FRAME_FIELD(void *, thread, current_frame);

    return frame_layout.is_312 ? *(const struct frame *const *)found : found;
}

static inline const struct frame *frame_on_top(void)
{
    return frame_on_top_of(PyThreadState_Get());
}

static inline bool frame_has_begun(const struct frame *frame)
{
    return frame_offset(frame) >= CODE_UNIT * FRAME_FIELD(int, frame_code(frame), first_traceable);
}

/* Skips, as a traceback does, CPython's own frames and those that have yet to start. */
static inline const struct frame *frame_first_visible(const struct frame *frame)
{
    for (; frame; frame = frame->previous) {
        enum frame_owner owner = FRAME_FIELD(uint8_t, frame, owner);

        if (owner == OWNED_BY_GENERATOR || (owner < OWNED_BY_INTERPRETER && frame_has_begun(frame)))
            break;
    }
    return frame;
}

/* Whether it is a generator at a yield. While throw() passes through one to what it awaits, it is
 * among the callers without having resumed. This needs PY_RESUME to be on. */
static inline bool frame_is_at_yield(const struct frame *frame)
{
    if (FRAME_FIELD(uint8_t, frame, owner) != OWNED_BY_GENERATOR)
        return false;
    if (!frame_layout.is_312)
        return frame->instr_ptr[0] == frame_layout.instrumented_resume;
    return frame_offset(frame) / CODE_UNIT + 1 < Py_SIZE(frame_code(frame)) &&
           frame->instr_ptr[CODE_UNIT] == frame_layout.instrumented_resume;
}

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

/* What tells the hit's line from the others of its code. Offsets are even, so a line that was given
 * is never taken for one. */
static inline long hit_place(const struct vmt_hit *hit)
{
    return hit->place == NO_PLACE ? 2L * hit->line + 1 : hit->place;
}

/* A hit at whatever Python code the thread is running, if any. */
static inline struct vmt_hit hit_here(struct interp *interp)
{
    return hit_in(interp, frame_first_visible(frame_on_top()));
}

#endif
