// Included by Python/instrumentation.c: a hidden event mask beside the tools'.
//
// The program may claim any tool id, so we take none. Instead an instruction
// stays instrumented while a tool or the hidden mask wants it. The bytecode
// then no longer shows where a tool has returned DISABLE, so code with both
// gets the per-instruction arrays that CPython keeps for several tools.
#include "runtime/block.h"
#include "runtime/light.h"
#include "runtime/memory.h"
#include "vm/events.h"
#include "vm/suspended.h"
#include "vm/switches.h"
#include "vm/threads.h"

#define VMTALLY_LOCAL_EVENTS ((1U << _PY_MONITORING_LOCAL_EVENTS) - 1)
#define VMTALLY_ENDS_OF_CALLS (VMT_WANT(C_RETURN) | VMT_WANT(C_RAISE))

// Defined further down in instrumentation.c.
static void de_instrument(PyCodeObject *code, int i, int event);
static void de_instrument_line(PyCodeObject *code, int i);
static void de_instrument_per_instruction(PyCodeObject *code, int i);
static void instrument(PyCodeObject *code, int i);
static void instrument_line(PyCodeObject *code, int i);
static void instrument_per_instruction(PyCodeObject *code, int i);
static uint32_t global_version(PyInterpreterState *interp);
static void set_global_version(PyThreadState *tstate, uint32_t version);
static int update_instrumentation_data(PyCodeObject *code,
                                       PyInterpreterState *interp);
static int instrument_all_executing_code_objects(PyInterpreterState *interp);

static inline bool
vmtally_keeps(PyCodeObject *code, int event)
{
    return code->_co_monitoring->vmtally_hidden & 1U << event;
}

bool
_PyVmtally_HasTools(PyCodeObject *code)
{
    return code->_co_monitoring != NULL &&
           !monitors_are_empty(code->_co_monitoring->active_monitors);
}

// Makes update_instrumentation_data() allocate what the hidden mask needs.
static void
vmtally_add_needs(PyInterpreterState *interp, _Py_LocalMonitors *events,
                  bool *multitools)
{
    struct _vmtally_interp *state = &interp->vmtally;
    if (!monitors_are_empty(*events)) {
        *multitools |= state->applied != 0;
        if (!state->has_tools) {
            state->has_tools = true;
            _PyVmtally_Rebind(_PyThreadState_GET());
        }
    }
    for (int event = 0; event < _PY_MONITORING_LOCAL_EVENTS; event++) {
        events->tools[event] |= state->applied >> event & 1;
    }
}

// Some code goes without these local events, for lack of memory.
static void
vmtally_drop_events(PyInterpreterState *interp, uint16_t hidden)
{
    struct _vmtally_interp *state = &interp->vmtally;
    state->dropped |= hidden;
    uint32_t events =
        hidden | (hidden & VMT_WANT(CALL) ? VMTALLY_ENDS_OF_CALLS : 0);
    if (state->shared.asked) {
        vmt_block_note_loss(VMT_WANTS_OF(events & state->shared.watched));
    }
}

// At most what update_instrumentation_data() allocates for each code unit.
#define VMTALLY_BYTES_PER_UNIT 12

static bool
vmtally_allocate(PyCodeObject *code, PyInterpreterState *interp)
{
    if (!vmt_may_take(sizeof(_PyCoMonitoringData) +
                      Py_SIZE(code) * VMTALLY_BYTES_PER_UNIT)) {
        return false;
    }
    PyThreadState *tstate = _PyThreadState_GET();
    PyObject *pending = _PyErr_GetRaisedException(tstate);
    bool allocated = update_instrumentation_data(code, interp) == 0;
    _PyErr_SetRaisedException(tstate, pending);
    return allocated;
}

// Makes our allocations ahead of CPython's, so that none can raise in the
// program: without memory, the code goes without the events that are new to
// it. Returns true if it is then up to date and needs no monitoring data.
static bool
vmtally_prepare(PyCodeObject *code, PyInterpreterState *interp)
{
    static const _Py_GlobalMonitors no_tools;
    struct _vmtally_interp *state = &interp->vmtally;
    const _PyCoMonitoringData *data = code->_co_monitoring;
    uint16_t fresh = state->hidden & ~(data ? data->vmtally_hidden : 0);

    state->applied = state->hidden;
    if (fresh && !vmtally_allocate(code, interp)) {
        state->applied &= ~fresh;
        vmtally_drop_events(interp, fresh);
    }
    if (code->_co_monitoring != NULL ||
        memcmp(&interp->monitors, &no_tools, sizeof(no_tools)) != 0) {
        return false;
    }
    code->_co_instrumentation_version = global_version(interp);
    return true;
}

// Fills a new array of LINE or INSTRUCTION tools from the bytecode. CPython
// starts it afresh, which revives disabled lines and drops INSTRUCTION events.
static void
vmtally_recover_tools(PyCodeObject *code, int event)
{
    _PyCoMonitoringData *data = code->_co_monitoring;
    bool lines = event == PY_MONITORING_EVENT_LINE;
    uint8_t *tools = lines ? data->line_tools : data->per_instruction_tools;
    for (int i = 0; i < Py_SIZE(code);
         i += _PyInstruction_GetLength(code, i)) {
        int opcode = _PyCode_CODE(code)[i].op.code;
        if (!lines && opcode == INSTRUMENTED_LINE) {
            opcode = get_original_opcode(data->lines, i);
        }
        bool on =
            opcode == (lines ? INSTRUMENTED_LINE : INSTRUMENTED_INSTRUCTION);
        tools[i] = on ? data->active_monitors.tools[event] : 0;
    }
}

// The event of the kind that `event` is, that instruction `i` gives, or -1.
static int
vmtally_event_at(PyCodeObject *code, int i, int kind)
{
    int opcode = _Py_GetBaseOpcode(code, i);
    if (kind == PY_MONITORING_EVENT_LINE) {
        return get_original_opcode(code->_co_monitoring->lines, i) ? kind : -1;
    }
    if (kind == PY_MONITORING_EVENT_INSTRUCTION) {
        return opcode == RESUME || opcode == END_FOR ? -1 : kind;
    }
    if (opcode == RESUME) {
        return _PyCode_CODE(code)[i].op.arg > 0;
    }
    return opcode_has_event(opcode) ? EVENT_FOR_OPCODE[opcode] : -1;
}

static void
vmtally_update_instruction(PyCodeObject *code, int i, int event)
{
    _PyCoMonitoringData *data = code->_co_monitoring;
    bool line = event == PY_MONITORING_EVENT_LINE;
    bool instruction = event == PY_MONITORING_EVENT_INSTRUCTION;
    const uint8_t *tools = line          ? data->line_tools
                           : instruction ? data->per_instruction_tools
                                         : data->tools;
    if (vmtally_keeps(code, event)) {
        (line          ? instrument_line
         : instruction ? instrument_per_instruction
                       : instrument)(code, i);
    }
    else if (tools ? tools[i] : data->active_monitors.tools[event]) {
        return;
    }
    else if (line || instruction) {
        (line ? de_instrument_line : de_instrument_per_instruction)(code, i);
    }
    else {
        de_instrument(code, i, event);
    }
}

// Applies the interpreter's hidden mask, once the tools have had their turn.
static void
vmtally_update_code(PyCodeObject *code, PyInterpreterState *interp)
{
    static const struct {
        int kind;
        uint32_t events;
    } passes[] = {
        {0, ~(uint32_t)(VMT_WANT(LINE) | VMT_WANT(INSTRUCTION))},
        {PY_MONITORING_EVENT_LINE, VMT_WANT(LINE)},
        {PY_MONITORING_EVENT_INSTRUCTION, VMT_WANT(INSTRUCTION)},
    };
    _PyCoMonitoringData *data = code->_co_monitoring;
    uint32_t changed = data->vmtally_hidden ^ interp->vmtally.applied;
    data->vmtally_hidden = interp->vmtally.applied;
    for (size_t pass = 0; pass < Py_ARRAY_LENGTH(passes); pass++) {
        if (!(changed & passes[pass].events)) {
            continue;
        }
        for (int i = code->_co_firsttraceable; i < Py_SIZE(code);
             i += _PyInstruction_GetLength(code, i)) {
            int event = vmtally_event_at(code, i, passes[pass].kind);
            if (event >= 0 && changed & 1U << event) {
                vmtally_update_instruction(code, i, event);
            }
        }
    }
}

static void
vmtally_reinstrument(PyThreadState *tstate, bool with_suspended)
{
    PyInterpreterState *interp = tstate->interp;
    uint32_t version = global_version(interp) + (1 << _PY_EVAL_EVENTS_BITS);
    PyObject *pending = _PyErr_GetRaisedException(tstate);
    if (version != 0) {
        set_global_version(tstate, version);
    }
    if (version == 0 || instrument_all_executing_code_objects(interp) < 0 ||
        (with_suspended && _PyVmtally_InstrumentSuspended(interp) < 0)) {
        vmtally_drop_events(interp, interp->vmtally.hidden);
    }
    _PyErr_SetRaisedException(tstate, pending);
}

void
_PyVmtally_InstrumentWatched(PyThreadState *tstate)
{
    struct _vmtally_interp *state = &tstate->interp->vmtally;
    uint16_t hidden = state->shared.watched & VMTALLY_LOCAL_EVENTS;
    if (state->shared.watched & VMTALLY_ENDS_OF_CALLS) {
        hidden |= VMT_WANT(CALL);
    }
    uint16_t exact = (uint16_t)vmt_light_exact_events(hidden);
    if (hidden == state->hidden && exact == state->exact) {
        // The block may be newer than the shortage.
        vmtally_drop_events(tstate->interp, state->dropped);
        return;
    }
    uint32_t changed = (exact ^ state->exact) | (exact & state->dropped);
    state->hidden = hidden;
    state->exact = exact;
    state->dropped = 0;
    // Code is brought up to date before it gives PY_START.
    vmtally_reinstrument(tstate, changed & ~VMT_WANT(PY_START));
}

// A tool gets a LINE event on the line of a RESUME only if that RESUME is not
// a RESUME_CHECK. Without us it would be one if it has just run, which it has
// not when throw() goes straight to a handler.
static bool
vmtally_hides_resume(_PyInterpreterFrame *frame, int index)
{
    PyCodeObject *code = _PyFrame_GetCode(frame);
    const _Py_CODEUNIT *resume = &_PyCode_CODE(code)[index];
    const uint8_t *tools = code->_co_monitoring->tools;
    return resume->op.code == INSTRUMENTED_RESUME &&
           frame->instr_ptr == resume + 1 &&
           vmtally_keeps(code, resume->op.arg > 0) &&
           !frame->vmtally_for_tools && !(tools != NULL && tools[index]);
}

// A lone tool hears of the end of a C call even if it has disabled the call's
// own event meanwhile, because CPython keeps no arrays for one tool.
static bool
vmtally_has_one_tool(PyCodeObject *code)
{
    return !multiple_tools(&code->_co_monitoring->active_monitors);
}

static uint8_t
vmtally_call_tool(PyCodeObject *code)
{
    return code->_co_monitoring->active_monitors.tools[VMT_PROBE_CALL];
}

// An extension fires an event only while its state has a tool bit. We borrow
// the bit of sys.settrace, and note in `opaque` that nobody is behind it.
#define VMTALLY_BORROWED_TOOL (1 << PY_MONITORING_SYS_TRACE_ID)

static uint64_t
vmtally_scope_version(PyInterpreterState *interp)
{
    return (uint64_t)interp->vmtally.scope_epoch << 32 |
           global_version(interp);
}

static void
vmtally_enter_scope(PyInterpreterState *interp, PyMonitoringState *state,
                    int event)
{
    bool watched = event < _PY_MONITORING_EVENTS &&
                   interp->vmtally.shared.watched & 1U << event;
    state->opaque = watched ? VMTALLY_BORROWED_TOOL & ~state->active : 0;
    state->active |= state->opaque;
}

// `args` are those of the tools' callbacks. Returns whether there are tools.
static bool
vmtally_extension_event(PyThreadState *tstate, uint8_t tools, int event,
                        int offset, PyObject **args, Py_ssize_t nargs)
{
    PyObject *first = event == PY_MONITORING_EVENT_LINE ? args[2]
                      : nargs > 2                       ? args[3]
                                                        : NULL;
    _PyVmtally_ExtensionEvent(tstate, event, args[1], offset, first);
    return tools != 0;
}
