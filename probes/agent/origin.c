/* The rule of probes/vm/origin.c, read from frame objects instead of the VM's own frames: an
 * exception starts wherever it appears, unless it is being passed on by the handler that has it, or
 * by a Python frame that it has just ended. Opcodes are dear here, so they are asked last. */
#include "agent/origin.h"

#include "agent/opcodes.h"
#include "agent/threads.h"
#include "runtime/ended.h"

#define IMPORTLIB "<frozen importlib._bootstrap>"
#define FRAME_OBJECT_BYTES 128 /* at most, before the frame that it can hold */

/* The traceback's first entry, if that is the frame's. */
static const PyTracebackObject *entry_of(const PyFrameObject *frame, PyObject *exception)
{
    const PyObject *entry = VMT_AS(PyBaseExceptionObject, exception)->traceback;

    if (entry && PyTraceBack_Check(entry) && VMT_AS(PyTracebackObject, entry)->tb_frame == frame)
        return VMT_AS(PyTracebackObject, entry);
    return NULL;
}

/* A frame moves into its frame object as it ends. */
static bool is_running(const PyFrameObject *frame)
{
    return (uintptr_t)VMT_AS(PyFrameObject, frame)->f_frame - (uintptr_t)frame > FRAME_OBJECT_BYTES;
}

/* The event's frame, which is nearly always at the head of the traceback, where it is cheaper to
 * find. A frame begins with its code, whose lowest bits may be tags. */
static inline PyFrameObject *frame_of(const PyObject *code, PyObject *exception)
{
    const PyObject *entry = VMT_AS(PyBaseExceptionObject, exception)->traceback;
    PyFrameObject *frame =
        entry && PyTraceBack_Check(entry) ? VMT_AS(PyTracebackObject, entry)->tb_frame : NULL;

    if (frame && is_running(frame) &&
        (*(const uintptr_t *)VMT_AS(PyFrameObject, frame)->f_frame ^ (uintptr_t)code) < 4)
        return frame;
    return PyEval_GetFrame();
}

static int opcode_in(PyFrameObject *frame, int offset)
{
    PyCodeObject *code = PyFrame_GetCode(frame);
    int opcode = opcode_at((PyObject *)code, offset);

    Py_DECREF(code);
    return opcode;
}

static int current_opcode(PyFrameObject *frame)
{
    return opcode_in(frame, PyFrame_GetLasti(frame));
}

static bool is_at_yield(PyFrameObject *frame, int offset)
{
    int opcode = opcode_in(frame, offset);

    return opcode == opcodes_known.resume || opcode == opcodes_known.yield_value;
}

/* A frame that has gone is told from a later one at its address by its code. */
static struct vmt_caller identify(PyFrameObject *frame)
{
    PyCodeObject *code = PyFrame_GetCode(frame);

    Py_DECREF(code);
    return (struct vmt_caller){frame, code};
}

static struct vmt_caller caller_of(PyFrameObject *frame)
{
    PyFrameObject *caller = PyFrame_GetBack(frame);
    struct vmt_caller identity = caller ? identify(caller) : (struct vmt_caller){0};

    if (caller)
        Py_DECREF(caller);
    else
        PyErr_Clear();
    return identity;
}

static bool has_returned(const PyTracebackObject *entry)
{
    int last;

    if (PyFrame_GetLasti(entry->tb_frame) == entry->tb_lasti)
        return false;
    last = current_opcode(entry->tb_frame);
    return last == opcodes_known.return_value || last == opcodes_known.return_const;
}

/* C code can take a callee's exception and throw it straight into a generator, and through that
 * into those that it delegates to. A running frame holds its frame object. */
static bool is_thrown_into_by(PyFrameObject *frame, struct vmt_caller thrower)
{
    while (frame && is_at_yield(frame, PyFrame_GetLasti(frame))) {
        struct vmt_caller caller = caller_of(frame);

        if (caller.frame && vmt_same_caller(caller, thrower))
            return true;
        frame = (PyFrameObject *)caller.frame;
    }
    return false;
}

/* One that was not thrown into itself has ended a task, which a later turn of its loop may then
 * throw. */
static bool ended_a_generator(PyFrameObject *frame, const PyTracebackObject *entry)
{
    struct vmt_ending note;

    return vmt_ended_take(entry->tb_frame, &note) &&
           (vmt_same_caller(note.caller, identify(frame)) ||
            (is_at_yield(entry->tb_frame, entry->tb_lasti) &&
             is_thrown_into_by(frame, note.caller)));
}

/* A frame gets its f_back as it ends. The entries that Cython and other C code add are of frames
 * that never ran. */
static bool ended_a_callee(PyFrameObject *frame, const PyTracebackObject *entry)
{
    while (entry->tb_next) {
        const PyFrameObject *callee;

        entry = VMT_AS(PyTracebackObject, entry->tb_next);
        callee = VMT_AS(PyFrameObject, entry->tb_frame);
        if (callee->f_back)
            return (callee->f_back == frame ||
                    is_thrown_into_by(frame, identify(callee->f_back))) &&
                   !has_returned(entry);
        if (is_running(entry->tb_frame))
            return false; /* that frame has caught it, and is still there */
        if (ended_a_generator(frame, entry))
            return true;
    }
    return false;
}

static bool is_being_handled(const PyObject *exception)
{
    PyObject *handled = PyErr_GetHandledException();

    if (handled)
        Py_DECREF(handled);
    return exception == handled;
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

bool origin_is_here(struct interp *interp, PyObject *code, PyObject *exception)
{
    bool was_noted = take_note(interp, exception);
    const PyTracebackObject *entry;
    PyFrameObject *frame;
    int opcode;

    /* The StopIteration that ends a loop or an await gets no entry. Whether C code raises one
     * depends on specialization, and nobody sees it. */
    if (!PyCode_Check(code) || !PyExceptionInstance_Check(exception) ||
        (Py_IS_TYPE(exception, (PyTypeObject *)PyExc_StopIteration) &&
         !VMT_AS(PyBaseExceptionObject, exception)->traceback) ||
        !(frame = frame_of(code, exception)))
        return false;
    entry = entry_of(frame, exception);
    if (!entry) {
        opcode = current_opcode(frame);
        return opcode != opcodes_known.for_iter && opcode != opcodes_known.send;
    }
    if ((was_noted || ended_a_callee(frame, entry)) && !opcode_is_raise(code, entry->tb_lasti))
        return false;
    return !is_being_handled(exception);
}

static bool is_importlib(PyObject *code)
{
    PyObject *file = VMT_AS(PyCodeObject, code)->co_filename;

    /* A str has its length where other objects have their size. */
    return Py_SIZE(file) == sizeof(IMPORTLIB) - 1 &&
           PyUnicode_CompareWithASCIIString(file, IMPORTLIB) == 0;
}

/* Notes an exception whose traceback will not tell, because a handler has replaced it or importlib
 * is about to erase its own frames from it. */
void origin_note_unwind(struct interp *interp, PyObject *code, PyObject *exception)
{
    PyFrameObject *frame;
    struct thread *thread;

    if (!PyCode_Check(code) || !PyExceptionInstance_Check(exception) ||
        !(frame = frame_of(code, exception)))
        return;
    if (VMT_AS(PyCodeObject, code)->co_flags & (CO_GENERATOR | CO_COROUTINE | CO_ASYNC_GENERATOR))
        vmt_ended_add((struct vmt_ending){.generator = frame, .caller = caller_of(frame)});
    if ((entry_of(frame, exception) && !is_importlib(code)) || !(thread = thread_here(interp)))
        return;
    if (!thread->noted)
        __atomic_add_fetch(&interp->notes, 1, __ATOMIC_RELAXED);
    thread->noted = exception;
    thread->noted_type = Py_TYPE(exception);
}
