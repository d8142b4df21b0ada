#include "agent/origin.h"

#include "agent/opcodes.h"
#include "agent/threads.h"
#include "runtime/light.h"

typedef const struct frame Frame;

#include "python/origin.h"

static inline PyObject *code_of(Frame *frame)
{
    return frame_code(frame);
}

static inline int offset_of(Frame *frame)
{
    return frame_offset(frame);
}

static inline Frame *caller_of(Frame *frame)
{
    return frame_first_visible(frame->previous);
}

static inline bool is_generator(Frame *frame)
{
    return FRAME_FIELD(uint8_t, frame, owner) == OWNED_BY_GENERATOR;
}

/* A `raise` is never specialized, so the running bytecode can mostly tell. */
static inline bool is_at(Frame *frame, enum instruction instruction)
{
    const struct known_opcodes *known = &opcodes_known;
    int opcode;

    if (instruction == AT_RAISE && *frame->instr_ptr != known->raise_varargs &&
        *frame->instr_ptr < OPCODES_PLAIN)
        return false;
    opcode = opcode_at(frame_code(frame), frame_offset(frame));
    switch (instruction) {
    case AT_RAISE:
        return opcode == known->raise_varargs;
    case AT_RETURN:
        return opcode == known->return_value || opcode == known->return_const;
    default:
        return opcode == known->for_iter || opcode == known->send;
    }
}

static inline bool is_yield(PyObject *code, int offset)
{
    int opcode = opcode_at(code, offset);

    return opcode == opcodes_known.resume || opcode == opcodes_known.yield_value;
}

static inline bool is_being_handled(Frame *frame, const PyObject *exception)
{
    PyObject *handled = PyErr_GetHandledException();

    (void)frame;
    if (handled)
        Py_DECREF(handled);
    return exception == handled;
}

/* The frame of an event; or if an extension has fired it, the nearest. It may be NULL. */
static inline Frame *event_frame(const PyObject *code, PyObject *exception)
{
    Frame *frame = frame_on_top();

    if (!PyCode_Check(code) || !PyExceptionInstance_Check(exception))
        return NULL;
    return frame && frame_code(frame) == code ? frame : frame_first_visible(frame);
}

static bool take_note(struct interp *interp, PyObject *exception)
{
    struct thread *thread =
        __atomic_load_n(&interp->notes, __ATOMIC_RELAXED) ? thread_here(interp) : NULL;
    bool was_noted;

    if (!thread || !thread->noted)
        return false;
    was_noted = exception == thread->noted && Py_TYPE(exception) == thread->noted_type;
    thread->noted = NULL;
    __atomic_sub_fetch(&interp->notes, 1, __ATOMIC_RELAXED);
    return was_noted;
}

/* PY_UNWIND is dear, as it makes CPython throw into each generator that it closes. RERAISE nearly
 * does instead, since the frames that need a note all have handlers, even if hidden ones. */
uint32_t origin_events(const struct interp *interp)
{
    bool is_light =
        vmt_light_owns_origins() && !(interp->shared.probed & VMT_WANT(EXCEPTION_ORIGIN));

    return VMT_WANT(RAISE) | (is_light ? VMT_WANT(RERAISE) : VMT_WANT(PY_UNWIND));
}

bool origin_is_here(struct interp *interp, PyObject *code, PyObject *exception)
{
    bool was_noted = take_note(interp, exception);
    Frame *frame;

    /* The end of a loop or an await, known without asking for the opcode. */
    if (Py_IS_TYPE(exception, (PyTypeObject *)PyExc_StopIteration) &&
        !VMT_AS(PyBaseExceptionObject, exception)->traceback)
        return false;
    frame = event_frame(code, exception);
    /* A generator that has not begun has no handler yet, and so no RERAISE. */
    if (frame && is_generator(frame) && !frame_has_begun(frame) && entry_of(frame, exception))
        remember_caller(frame);
    return frame && starts_here(frame, exception, was_noted);
}

void origin_note_unwind(struct interp *interp, PyObject *code, PyObject *exception)
{
    Frame *frame = event_frame(code, exception);
    struct thread *thread = frame && needs_note(frame, exception) ? thread_here(interp) : NULL;

    if (!thread)
        return;
    if (!thread->noted)
        __atomic_add_fetch(&interp->notes, 1, __ATOMIC_RELAXED);
    thread->noted = exception;
    thread->noted_type = Py_TYPE(exception);
}
