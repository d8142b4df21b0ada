// An exception starts wherever it appears, unless it is being passed on: by
// the handler that has it, or by a Python frame that it has just ended. The
// traceback shows the latter whatever C code did in between, so there is next
// to no state to go wrong across threads, tasks, finalizers or an attach.
#include "Python.h"
#include "pycore_interp.h"
#include "pycore_moduleobject.h"
#include "pycore_opcode_metadata.h"
#include "pycore_pyerrors.h"

#include "runtime/ended.h"
#include "vm/origin.h"
#include "vm/stacks.h"

static inline int
current_opcode(_PyInterpreterFrame *frame)
{
    int opcode = frame->instr_ptr->op.code;
    return opcode < MIN_INSTRUMENTED_OPCODE
               ? _PyOpcode_Deopt[opcode]
               : _Py_GetBaseOpcode(_PyFrame_GetCode(frame),
                                   _PyInterpreterFrame_LASTI(frame));
}

// The traceback's first entry, if that is the frame's.
static inline PyTracebackObject *
entry_of(_PyInterpreterFrame *frame, PyObject *exception)
{
    PyTracebackObject *entry =
        (PyTracebackObject *)((PyBaseExceptionObject *)exception)->traceback;
    bool is_its = entry != NULL && PyTraceBack_Check(entry) &&
                  entry->tb_frame == frame->frame_obj;
    return is_its ? entry : NULL;
}

// A caller is known by its frame object, or in a note by its frame and call.
static inline bool
is_caller(const _PyInterpreterFrame *frame, struct vmt_caller caller)
{
    if (caller.mark == NULL) {
        return caller.frame != NULL && frame->frame_obj == caller.frame;
    }
    return frame == caller.frame && frame->instr_ptr == caller.mark;
}

// C code can take a callee's exception and throw it straight into a generator,
// and through that into those that it delegates to.
static bool
is_thrown_into_by(_PyInterpreterFrame *frame, struct vmt_caller thrower)
{
    while (frame != NULL && frame->owner == FRAME_OWNED_BY_GENERATOR &&
           current_opcode(frame) == RESUME) {
        frame = _PyFrame_GetFirstComplete(frame->previous);
        if (frame != NULL && is_caller(frame, thrower)) {
            return true;
        }
    }
    return false;
}

// One that was not thrown into itself has ended a task, which a later turn of
// its loop may then throw.
static bool
ended_a_generator(_PyInterpreterFrame *frame, const PyFrameObject *callee)
{
    struct vmt_ending note;
    return vmt_ended_take(callee, &note) &&
           (is_caller(frame, note.caller) ||
            (note.was_thrown_into && is_thrown_into_by(frame, note.caller)));
}

// `entry` is the one after the frame's own.
static inline bool
ended_a_callee(_PyInterpreterFrame *frame, const PyTracebackObject *entry)
{
    // A frame gets its f_back as it ends. The entries that Cython and other C
    // code add are of frames that never ran.
    for (; entry != NULL; entry = entry->tb_next) {
        const PyFrameObject *callee = entry->tb_frame;
        if (callee->f_back != NULL) {
            int last = current_opcode(callee->f_frame);
            return last != RETURN_VALUE && last != RETURN_CONST &&
                   (callee->f_back == frame->frame_obj ||
                    is_thrown_into_by(frame,
                                      (struct vmt_caller){callee->f_back}));
        }
        if (callee->f_frame->owner != FRAME_OWNED_BY_FRAME_OBJECT) {
            return false; // that frame has caught it, and is still there
        }
        if (ended_a_generator(frame, callee)) {
            return true;
        }
    }
    return false;
}

static inline bool
is_being_handled(const PyThreadState *tstate, const PyObject *exception)
{
    const _PyErr_StackItem *item = tstate->exc_info;
    while (item != NULL && item->exc_value != exception) {
        item = item->previous_item;
    }
    return item != NULL;
}

bool
_PyVmtally_StartsHere(PyThreadState *tstate, _PyInterpreterFrame *frame,
                      PyObject *exception)
{
    struct _vmtally_thread *thread = VMTALLY_THREAD(tstate);
    bool was_noted = exception == thread->unwinding &&
                     Py_TYPE(exception) == thread->unwinding_type;
    thread->unwinding = NULL;

    int opcode = current_opcode(frame);
    if (opcode == RAISE_VARARGS) {
        return exception != _PyErr_GetTopmostException(tstate)->exc_value;
    }
    const PyTracebackObject *entry = entry_of(frame, exception);
    if (entry == NULL) {
        // The StopIteration that ends a loop or an await gets no entry.
        // Whether C code raises one depends on specialization, and nobody sees
        // it.
        return opcode != FOR_ITER && opcode != SEND;
    }
    return !was_noted && !ended_a_callee(frame, entry->tb_next) &&
           !is_being_handled(tstate, exception);
}

static void
note_generator(_PyInterpreterFrame *frame, const PyTracebackObject *entry)
{
    const _PyInterpreterFrame *caller =
        _PyFrame_GetFirstComplete(frame->previous);
    PyCodeObject *code = _PyFrame_GetCode(frame);
    // The program can make an entry with any offset, even into a cache.
    size_t raised_at = (size_t)entry->tb_lasti / sizeof(_Py_CODEUNIT);
    struct vmt_ending note = {
        .generator = frame->frame_obj,
        .caller = {caller, caller ? caller->instr_ptr : NULL},
        .was_thrown_into =
            raised_at < (size_t)Py_SIZE(code) &&
            _PyVmtally_IsResume(_PyCode_CODE(code)[raised_at].op.code),
    };
    vmt_ended_add(note);
}

// Notes an exception whose traceback will not tell, because a handler has
// replaced it or importlib is about to erase its own frames from it.
void
_PyVmtally_NoteUnwind(PyThreadState *tstate, _PyInterpreterFrame *frame,
                      PyObject *exception)
{
    PyObject *importlib = tstate->interp->imports.importlib;
    const PyTracebackObject *entry = entry_of(frame, exception);
    if (entry != NULL && frame->owner == FRAME_OWNED_BY_GENERATOR) {
        note_generator(frame, entry);
    }
    if (entry == NULL ||
        (importlib && frame->f_globals == _PyModule_GetDict(importlib))) {
        VMTALLY_THREAD(tstate)->unwinding = exception;
        VMTALLY_THREAD(tstate)->unwinding_type = Py_TYPE(exception);
    }
}
