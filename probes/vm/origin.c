#include "Python.h"
#include "pycore_interp.h"
#include "pycore_opcode_metadata.h"
#include "pycore_pyerrors.h"
#include "pycore_pystate.h"

#include "vm/origin.h"
#include "vm/stacks.h"

typedef _PyInterpreterFrame Frame;

#include "python/origin.h"

static inline PyObject *
code_of(Frame *frame)
{
    return (PyObject *)_PyFrame_GetCode(frame);
}

static inline int
offset_of(Frame *frame)
{
    return _PyInterpreterFrame_LASTI(frame) * (int)sizeof(_Py_CODEUNIT);
}

static inline Frame *
caller_of(Frame *frame)
{
    return _PyFrame_GetFirstComplete(frame->previous);
}

static inline bool
is_generator(Frame *frame)
{
    return frame->owner == FRAME_OWNED_BY_GENERATOR;
}

static inline bool
is_at(Frame *frame, enum instruction instruction)
{
    int opcode = frame->instr_ptr->op.code;
    opcode = opcode < MIN_INSTRUMENTED_OPCODE
                 ? _PyOpcode_Deopt[opcode]
                 : _Py_GetBaseOpcode(_PyFrame_GetCode(frame),
                                     _PyInterpreterFrame_LASTI(frame));
    switch (instruction) {
        case AT_RAISE:
            return opcode == RAISE_VARARGS;
        case AT_RETURN:
            return opcode == RETURN_VALUE || opcode == RETURN_CONST;
        default:
            return opcode == FOR_ITER || opcode == SEND;
    }
}

static inline bool
is_yield(PyObject *code, int offset)
{
    size_t index = (size_t)offset / sizeof(_Py_CODEUNIT);
    return index < (size_t)Py_SIZE(code) &&
           _PyVmtally_IsResume(
               _PyCode_CODE((PyCodeObject *)code)[index].op.code);
}

// `raise` passes on only the innermost one.
static inline bool
is_being_handled(Frame *frame, const PyObject *exception)
{
    PyThreadState *tstate = _PyThreadState_GET();
    if (is_at(frame, AT_RAISE)) {
        return exception == _PyErr_GetTopmostException(tstate)->exc_value;
    }
    const _PyErr_StackItem *item = tstate->exc_info;
    while (item != NULL && item->exc_value != exception) {
        item = item->previous_item;
    }
    return item != NULL;
}

bool
_PyVmtally_StartsHere(PyThreadState *tstate, Frame *frame, PyObject *exception)
{
    struct _vmtally_thread *thread = VMTALLY_THREAD(tstate);
    bool was_noted = exception == thread->unwinding &&
                     Py_TYPE(exception) == thread->unwinding_type;
    thread->unwinding = NULL;
    return starts_here(frame, exception, was_noted);
}

void
_PyVmtally_NoteUnwind(PyThreadState *tstate, Frame *frame, PyObject *exception)
{
    if (needs_note(frame, exception)) {
        VMTALLY_THREAD(tstate)->unwinding = exception;
        VMTALLY_THREAD(tstate)->unwinding_type = Py_TYPE(exception);
    }
}
