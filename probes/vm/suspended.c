// CPython instruments the code on each thread's stack at once, and other code
// when it next starts or resumes. A frame that a stack switcher has suspended
// does neither, and only the switcher knows of it. But a frame holds
// references to its function and its code, so the code has one beside the
// function's.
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
            PyObject *object = _Py_FROM_GC(gc);
            PyObject *code =
                PyFunction_Check(object) ? PyFunction_GET_CODE(object) : NULL;
            if (code != NULL && Py_REFCNT(code) > 1 &&
                _Py_Instrument((PyCodeObject *)code, interp) < 0) {
                return -1;
            }
        }
    }
    return 0;
}
