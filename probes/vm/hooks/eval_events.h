// Included by Python/ceval.c: puts our events before sys.monitoring's.
//
// Each macro wraps the function of the same name, so an event that is only
// counted costs an increment, and nothing is boxed unless a tool listens.
#include "vm/events.h"
#include "vm/stacks.h"
#include "vm/sync.h"
#include "vm/threads.h"

// Whether the tools are to be called. Exception events also come through
// these functions, but only for tools: VMTALLY_EXCEPTION() has counted them.
static inline Py_ALWAYS_INLINE bool
vmtally_event(PyThreadState *tstate, int event, _PyInterpreterFrame *frame,
              _Py_CODEUNIT *instr, PyObject *callee, _Py_CODEUNIT *target)
{
    if (event >= PY_MONITORING_EVENT_STOP_ITERATION &&
        event < PY_MONITORING_EVENT_C_RETURN) {
        return true;
    }
    if (_PyVmtally_CountPlain(tstate, event)) {
        if (event == PY_MONITORING_EVENT_CALL) {
            frame->vmtally_for_tools = false;
        }
        return false;
    }
    return _PyVmtally_Event(tstate, event, frame, instr, callee, target);
}

#define _Py_call_instrumentation(tstate, event, frame, instr)    \
    (vmtally_event(tstate, event, frame, instr, NULL, NULL)      \
         ? _Py_call_instrumentation(tstate, event, frame, instr) \
         : 0)

#define _Py_call_instrumentation_arg(tstate, event, frame, instr, arg)    \
    (vmtally_event(tstate, event, frame, instr, NULL, NULL)               \
         ? _Py_call_instrumentation_arg(tstate, event, frame, instr, arg) \
         : 0)

#define _Py_call_instrumentation_2args(tstate, event, frame, instr, f, arg) \
    (vmtally_event(tstate, event, frame, instr, f, NULL)                    \
         ? _Py_call_instrumentation_2args(tstate, event, frame, instr, f,   \
                                          arg)                              \
         : 0)

#define _Py_call_instrumentation_exc2(tstate, event, frame, instr, f, arg)    \
    (vmtally_event(tstate, event, frame, instr, f, NULL)                      \
         ? _Py_call_instrumentation_exc2(tstate, event, frame, instr, f, arg) \
         : (void)0)

// INSTRUMENTED_JUMP() has tried _PyVmtally_CountPlain().
#define _Py_call_instrumentation_jump(tstate, event, frame, instr, target)    \
    (_PyVmtally_Event(tstate, event, frame, instr, NULL, target)              \
         ? _Py_call_instrumentation_jump(tstate, event, frame, instr, target) \
         : (target))

// An entry is an opcode and a line number of one to four bytes.
static inline Py_ALWAYS_INLINE const uint8_t *
vmtally_line_entry(PyCodeObject *code, const _Py_CODEUNIT *instr)
{
    const _PyCoLineInstrumentationData *lines = code->_co_monitoring->lines;
    size_t offset = (const char *)instr - code->co_code_adaptive;
    return &lines->data[offset * lines->bytes_per_entry / sizeof(*instr)];
}

// CPython's own test forgets RESUME_CHECK, so its LINE events depend on
// whether PY_START is on. Ours do not.
static inline Py_ALWAYS_INLINE bool
vmtally_starts_line(PyCodeObject *code, const uint8_t *entry,
                    const _Py_CODEUNIT *prev)
{
    const uint8_t *before = vmtally_line_entry(code, prev);
    if (__builtin_expect(entry[1] != before[1], 1)) {
        return true;
    }
    for (int i = 2; i < code->_co_monitoring->lines->bytes_per_entry; i++) {
        if (entry[i] != before[i]) {
            return true;
        }
    }
    return _PyVmtally_IsResume(prev->op.code);
}

// Gives the opcode to go on with, or 0 if the tools are to be called.
static inline Py_ALWAYS_INLINE int
vmtally_line(PyThreadState *tstate, _PyInterpreterFrame *frame,
             _Py_CODEUNIT *instr, const _Py_CODEUNIT *prev)
{
    PyCodeObject *code = _PyFrame_GetCode(frame);
    const uint8_t *entry = vmtally_line_entry(code, instr);
    bool for_tools = vmtally_starts_line(code, entry, prev) &&
                     vmtally_event(tstate, PY_MONITORING_EVENT_LINE, frame,
                                   instr, NULL, NULL);
    return for_tools ? 0 : entry[0];
}

static Py_NO_INLINE int
vmtally_instruction(PyThreadState *tstate, _PyInterpreterFrame *frame,
                    _Py_CODEUNIT *instr)
{
    if (vmtally_event(tstate, PY_MONITORING_EVENT_INSTRUCTION, frame, instr,
                      NULL, NULL)) {
        return _Py_call_instrumentation_instruction(tstate, frame, instr);
    }
    PyCodeObject *code = _PyFrame_GetCode(frame);
    return code->_co_monitoring
        ->per_instruction_opcodes[instr - _PyCode_CODE(code)];
}
#define _Py_call_instrumentation_instruction vmtally_instruction

// Inlined at every event, it adds up to 3% to a loop that never raises (gcc
// 12).
static Py_NO_INLINE void
vmtally_catch_up(PyThreadState *tstate)
{
    _PyVmtally_CatchUp(tstate);
}

static inline Py_ALWAYS_INLINE void
vmtally_exception(PyThreadState *tstate, int event, _PyInterpreterFrame *frame,
                  _Py_CODEUNIT *instr, PyObject *exception)
{
    if (event == PY_MONITORING_EVENT_RAISE) {
        _PyVmtally_CatchUp(tstate);
    }
    else if (1U << event & VMT_WANTS_EXCEPTIONS &&
             VMTALLY_UNLIKELY(vmt_raised(VMT_SEMAPHORE_FLUSH))) {
        vmtally_catch_up(tstate);
    }
    // exception.origin is decided at RAISE, and needs to see each PY_UNWIND.
    uint32_t needs = 1U << event;
    if (needs & (VMT_WANT(RAISE) | VMT_WANT(PY_UNWIND))) {
        needs |= VMT_WANT(EXCEPTION_ORIGIN);
    }
    if (needs & (VMT_WANT(PY_THROW) | VMT_WANT(PY_UNWIND))) {
        needs |= VMTALLY_FOLLOWS_FRAMES;
    }
    if (VMTALLY_UNLIKELY(VMTALLY_THREAD(tstate)->watched & needs)) {
        _PyVmtally_Exception(tstate, event, frame, instr, exception);
    }
}

// For the monitor_*() functions, whose parameters it uses.
#define VMTALLY_EXCEPTION(ID, exception)                              \
    vmtally_exception(tstate, PY_MONITORING_EVENT_##ID, frame, instr, \
                      exception)

// An instrumented call cannot specialize. If it gives a Python function just
// its arguments, this makes the frame as CALL_PY_EXACT_ARGS would; else NULL.
static inline Py_ALWAYS_INLINE _PyInterpreterFrame *
vmtally_push_exact(PyThreadState *tstate, PyObject **stack_pointer, int oparg)
{
    PyFunctionObject *function = (PyFunctionObject *)stack_pointer[-2 - oparg];
    if (!PyFunction_Check(function) || tstate->interp->eval_frame != NULL ||
        function->vectorcall != _PyFunction_Vectorcall) {
        return NULL;
    }
    const PyCodeObject *code = (PyCodeObject *)function->func_code;
    int count = oparg + (stack_pointer[-1 - oparg] != NULL);
    int kind = code->co_flags & (CO_VARARGS | CO_VARKEYWORDS | CO_OPTIMIZED);
    if (code->co_argcount != count || code->co_kwonlyargcount != 0 ||
        kind != CO_OPTIMIZED ||
        !_PyThreadState_HasStackSpace(tstate, code->co_framesize)) {
        return NULL;
    }
    _PyInterpreterFrame *frame =
        _PyFrame_PushUnchecked(tstate, function, count);
    for (int i = 0; i < count; i++) {
        frame->localsplus[i] = stack_pointer[i - count];
    }
    return frame;
}

// Instrumented, f(*args) calls a Python function through C, and recursion that
// needed no C stack could overflow it. Unless a tool listens, this gives the
// event here, and returns true for the call to be inlined as usual.
static inline bool
vmtally_inlines_call_ex(PyThreadState *tstate, _PyInterpreterFrame *frame,
                        PyObject **stack_pointer, int oparg)
{
    PyObject *arguments = stack_pointer[-1 - (oparg & 1)];
    PyObject *callee = stack_pointer[-3 - (oparg & 1)];
    const _PyCoMonitoringData *data = _PyFrame_GetCode(frame)->_co_monitoring;
    return PyFunction_Check(callee) &&
           (PyTuple_CheckExact(arguments) || PyList_CheckExact(arguments)) &&
           !data->active_monitors.tools[PY_MONITORING_EVENT_CALL] &&
           !vmtally_event(tstate, PY_MONITORING_EVENT_CALL, frame,
                          frame->instr_ptr, callee, NULL);
}
