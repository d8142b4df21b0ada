// sys.monitoring's events, for what the inline paths in hooks/ do not cover.
#ifndef VMTALLY_VM_EVENTS_H
#define VMTALLY_VM_EVENTS_H

#include "pycore_frame.h"
#include "pycore_interp.h"

// Counts the event if that is all there is to do.
static inline Py_ALWAYS_INLINE bool
_PyVmtally_CountPlain(PyThreadState *tstate, int event)
{
    struct _vmtally_thread *thread = VMTALLY_THREAD(tstate);
    if (__builtin_expect(thread->plain & 1U << event && !tstate->tracing, 1)) {
        thread->counts->probes[event]++;
        return true;
    }
    return false;
}

// An event of an instrumented instruction. `subject` is the callee, `target`
// a jump's. Returns whether sys.monitoring's tools are to hear of it.
extern bool _PyVmtally_Event(PyThreadState *tstate, int event,
                             _PyInterpreterFrame *frame, _Py_CODEUNIT *instr,
                             PyObject *subject, _Py_CODEUNIT *target);

// An event about an exception, or STOP_ITERATION.
__attribute__((cold)) extern void
_PyVmtally_Exception(PyThreadState *tstate, int event,
                     _PyInterpreterFrame *frame, _Py_CODEUNIT *instr,
                     PyObject *exception);

// An event from PyMonitoring_Fire*(). `argument` is its first, if any.
extern void _PyVmtally_ExtensionEvent(PyThreadState *tstate, int event,
                                      PyObject *codelike, int offset,
                                      PyObject *argument);

#endif
