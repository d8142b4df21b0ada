#include "agent/origin.h"

#include "agent/opcodes.h"
#include "agent/threads.h"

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

static void note_unwind(struct interp *interp, Frame *frame, PyObject *exception)
{
    struct thread *thread = needs_note(frame, exception) ? thread_here(interp) : NULL;

    if (!thread)
        return;
    if (!thread->noted)
        __atomic_add_fetch(&interp->notes, 1, __ATOMIC_RELAXED);
    thread->noted = exception;
    thread->noted_type = Py_TYPE(exception);
}

/* Without PY_UNWIND, we suppose that the exception will end the frames for which that matters:
 * generators, and those that return to C, where importlib's are erased. */
static bool is_to_be_noted(const struct interp *interp, Frame *frame, PyObject *exception)
{
    return !(interp->tool.enabled & VMT_WANT(PY_UNWIND)) &&
           (is_generator(frame) || frame->previous != caller_of(frame)) &&
           entry_of(frame, exception);
}

bool origin_is_here(struct interp *interp, PyObject *code, PyObject *exception)
{
    bool was_noted = take_note(interp, exception), is_here;
    Frame *frame;

    /* The end of a loop or an await, known without asking for the opcode. */
    if (Py_IS_TYPE(exception, (PyTypeObject *)PyExc_StopIteration) &&
        !VMT_AS(PyBaseExceptionObject, exception)->traceback)
        return false;
    frame = event_frame(code, exception);
    is_here = frame && starts_here(frame, exception, was_noted);
    if (frame && is_to_be_noted(interp, frame, exception))
        note_unwind(interp, frame, exception);
    return is_here;
}

void origin_note_unwind(struct interp *interp, PyObject *code, PyObject *exception)
{
    Frame *frame = event_frame(code, exception);

    if (frame)
        note_unwind(interp, frame, exception);
}
