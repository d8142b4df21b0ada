// CPython instruments the code on each thread's stack at once, and other code
// when it next starts or resumes. A frame that a stack switcher has suspended
// does neither, and only the switcher knows of it. But a frame holds
// references to its function and its code, so the code has one beside the
// function's. That fails once `__code__` is replaced, so greenlet, which shows
// its frames, is also asked.
#include "Python.h"
#include "pycore_frame.h"
#include "pycore_interp.h"

#include "vm/suspended.h"

// A switcher gives each of its stacks a data stack of its own.
void
_PyVmtally_NewDataStack(PyThreadState *tstate)
{
    struct _vmtally_thread *thread = VMTALLY_THREAD(tstate);
    tstate->interp->vmtally.switches_stacks |= thread->has_data_stack;
    thread->has_data_stack = true;
}

// Few types have tp_is_gc. A greenlet's last field is NULL while it is made.
static PyObject *
top_frame_of(PyObject *object)
{
    for (const PyTypeObject *type = Py_TYPE(object); type && type->tp_is_gc;
         type = type->tp_base) {
        for (PyGetSetDef *def = type->tp_getset; def && def->name; def++) {
            if (strcmp(def->name, "gr_frame") == 0 &&
                ((void **)((char *)object + type->tp_basicsize))[-1]) {
                return def->get(object, def->closure);
            }
        }
    }
    Py_RETURN_NONE;
}

static int
instrument_object(PyInterpreterState *interp, PyObject *object)
{
    if (PyFunction_Check(object)) {
        PyCodeObject *code = (PyCodeObject *)PyFunction_GET_CODE(object);
        return code && Py_REFCNT(code) > 1 ? _Py_Instrument(code, interp) : 0;
    }
    PyObject *top = top_frame_of(object);
    _PyInterpreterFrame *frame =
        top && PyFrame_Check(top) ? ((PyFrameObject *)top)->f_frame : NULL;
    int result = top ? 0 : -1;
    for (; result == 0 && (frame = _PyFrame_GetFirstComplete(frame)) != NULL;
         frame = frame->previous) {
        result = _Py_Instrument(_PyFrame_GetCode(frame), interp);
    }
    Py_XDECREF(top);
    return result;
}

// PyUnstable_GC_VisitObjects() would write to every object's reference count,
// which a forked worker pays for with a copy of its parent's heap.
int
_PyVmtally_InstrumentSuspended(PyInterpreterState *interp)
{
    for (int i = 0; interp->vmtally.switches_stacks && i <= NUM_GENERATIONS;
         i++) {
        PyGC_Head *head = i < NUM_GENERATIONS
                              ? &interp->gc.generations[i].head
                              : &interp->gc.permanent_generation.head;
        for (PyGC_Head *gc = _PyGCHead_NEXT(head); gc != head;
             gc = _PyGCHead_NEXT(gc)) {
            if (instrument_object(interp, _Py_FROM_GC(gc)) < 0) {
                return -1;
            }
        }
    }
    return 0;
}
