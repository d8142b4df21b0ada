#include "Python.h"
#include "pycore_ceval.h"
#include "pycore_opcode_metadata.h"
#include "pycore_pystate.h"

#include "runtime/light.h"
#include "runtime/thinning.h"
#include "vm/events.h"
#include "vm/hits.h"
#include "vm/origin.h"
#include "vm/stacks.h"
#include "vm/threads.h"

static inline void
report(const Hit *hit, int event)
{
    const PyInterpreterState *interp = hit->tstate->interp;
    if (VMTALLY_COUNTING(interp) & 1U << event) {
        _PyVmtally_Add(hit, VMT_SLOT(probes) + event, vmt_weight_of(event));
    }
    if (interp->vmtally.shared.probed & 1U << event) {
        vmt_hit_fire(hit, event);
        vmt_hit_fire_python(hit, event);
    }
}

// Code that runs inside a tool's callback gives no events.
static inline bool
is_watched(PyThreadState *tstate, int event)
{
    return VMTALLY_THREAD(tstate)->watched & 1U << event && !tstate->tracing;
}

// A tool must not notice an instruction that only we have instrumented. In
// particular, it hears of a C call's end only if the call was instrumented for
// it when it began, which the frame remembers.
static bool
tools_listen(int event, _PyInterpreterFrame *frame, _Py_CODEUNIT *instr)
{
    switch (event) {
        case PY_MONITORING_EVENT_C_RETURN:
        case PY_MONITORING_EVENT_C_RAISE:
            return frame->vmtally_for_tools;
        case PY_MONITORING_EVENT_LINE:
        case PY_MONITORING_EVENT_INSTRUCTION:
            return true;
        default: {
            PyCodeObject *code = _PyFrame_GetCode(frame);
            const _PyCoMonitoringData *data = code->_co_monitoring;
            frame->vmtally_for_tools =
                (data->tools ? data->tools[instr - _PyCode_CODE(code)]
                             : data->active_monitors.tools[event]) != 0;
            return frame->vmtally_for_tools;
        }
    }
}

static Py_NO_INLINE bool
report_in_full(PyThreadState *tstate, int event, _PyInterpreterFrame *frame,
               _Py_CODEUNIT *instr, PyObject *subject, _Py_CODEUNIT *target)
{
    if (is_watched(tstate, event)) {
        Hit hit = _PyVmtally_HitAt(tstate, frame, instr);
        hit.subject = subject;
        if (target != NULL) {
            hit.number = hit.offset + (target - instr) * (long)sizeof(*instr);
        }
        else if (event == PY_MONITORING_EVENT_INSTRUCTION) {
            hit.number = _Py_GetBaseOpcode(_PyFrame_GetCode(frame),
                                           hit.offset / (int)sizeof(*instr));
            hit.label = _PyOpcode_OpName[hit.number];
        }
        report(&hit, event);
        if (event == PY_MONITORING_EVENT_CALL && vmt_light_guard_stack()) {
            _Py_set_eval_breaker_bit(tstate, _PY_VMTALLY_SYNC_BIT);
        }
    }
    if (!tstate->interp->vmtally.has_tools) {
        frame->vmtally_for_tools = false;
        return false;
    }
    return tools_listen(event, frame, instr);
}

// Without details, an event that has been seen before needs no Hit. This keys
// it as _PyVmtally_AddToRow() does, and gives its row's count or NULL.
static inline Py_ALWAYS_INLINE __u64 *
cached_row(const struct vmt_writer *writer, int event,
           _PyInterpreterFrame *frame, const void *where, uint32_t context)
{
    const struct vmt_row_key key = {
        .where = where,
        .version = _PyFrame_GetCode(frame)->co_version,
        .slot = VMT_SLOT(probes) + event,
        .region = writer->row_region,
        .context = context,
    };
    return vmt_rows_look_up(writer->cache, &key)->count;
}

// Returns false: no tool is to hear of it.
static inline Py_ALWAYS_INLINE bool
count_again(const struct vmt_writer *writer, int event,
            _PyInterpreterFrame *frame, __u64 *row)
{
    vmt_rows_add(row, 1);
    writer->counts->probes[event]++;
    frame->vmtally_for_tools = false;
    return false;
}

// A function's start has a key of its own, made from the caller's note, so
// that one search finds both its site and its call.
static inline Py_ALWAYS_INLINE bool
key_of_start(const struct vmt_writer *writer, _PyInterpreterFrame *frame,
             struct vmt_row_key *key)
{
    if (!_PyVmtally_KeyOfCall(writer, frame, key)) {
        return false;
    }
    key->slot = VMT_CACHED_START;
    key->region = writer->row_region;
    return true;
}

static Py_NO_INLINE void
remember_start(struct vmt_writer *writer, _PyInterpreterFrame *frame,
               const __u64 *row)
{
    struct vmt_row_entry entry = {.value = (uintptr_t)vmt_rows_site_of(row)};
    if (entry.value != 0 && key_of_start(writer, frame, &entry.key)) {
        vmt_rows_remember(writer, entry, false);
    }
}

static Py_NO_INLINE bool
report_by_stack(PyThreadState *tstate, int event, _PyInterpreterFrame *frame,
                _Py_CODEUNIT *instr)
{
    struct vmt_writer *writer = VMTALLY_THREAD(tstate)->writer;
    uint32_t call = _PyVmtally_KnownCall(writer, frame);
    __u64 *row = call ? cached_row(writer, event, frame, instr, call) : NULL;
    if (row == NULL) {
        return report_in_full(tstate, event, frame, instr, NULL, NULL);
    }
    if (event == PY_MONITORING_EVENT_PY_START) {
        remember_start(writer, frame, row);
    }
    return count_again(writer, event, frame, row);
}

static Py_NO_INLINE bool
report_start_by_stack(PyThreadState *tstate, _PyInterpreterFrame *frame,
                      _Py_CODEUNIT *instr)
{
    const int event = PY_MONITORING_EVENT_PY_START;
    const struct vmt_writer *writer = VMTALLY_THREAD(tstate)->writer;
    struct vmt_row_key key;
    bool has_key = key_of_start(writer, frame, &key);
    if (VMTALLY_UNLIKELY(!has_key)) {
        _PyVmtally_RenewGenerators(writer, frame);
        has_key = key_of_start(writer, frame, &key);
    }
    struct vmt_site *site =
        has_key ? (void *)(uintptr_t)vmt_rows_cached(writer, key) : NULL;
    if (site == NULL) {
        return report_by_stack(tstate, event, frame, instr);
    }
    if (vmt_stacks_note(writer, frame)->frame != frame) {
        vmt_stacks_take_keyed_note(writer, frame, site->function, &key);
    }
    return count_again(writer, event, frame, &site->count);
}

static inline Py_ALWAYS_INLINE bool
report_by_place(PyThreadState *tstate, int event, _PyInterpreterFrame *frame,
                _Py_CODEUNIT *instr)
{
    const struct _vmtally_thread *thread = VMTALLY_THREAD(tstate);
    const struct vmt_writer *writer = thread->writer;
    const void *where = writer->row_wants & VMT_WANT(BY_LINE)
                            ? (void *)instr
                            : frame->f_executable;
    __u64 *row = cached_row(writer, event, frame, where, thread->record);
    return row ? count_again(writer, event, frame, row)
               : report_in_full(tstate, event, frame, instr, NULL, NULL);
}

bool
_PyVmtally_Event(PyThreadState *tstate, int event, _PyInterpreterFrame *frame,
                 _Py_CODEUNIT *instr, PyObject *subject, _Py_CODEUNIT *target)
{
    const struct vmt_writer *writer = VMTALLY_THREAD(tstate)->writer;
    if (!(writer->quick_events >> event & 1) || writer->cache == NULL ||
        tstate->tracing) {
        return report_in_full(tstate, event, frame, instr, subject, target);
    }
    // Only details and probes need the subject or the target.
    if (writer->stacks == NULL) {
        return report_by_place(tstate, event, frame, instr);
    }
    return event == PY_MONITORING_EVENT_PY_START
               ? report_start_by_stack(tstate, frame, instr)
               : report_by_stack(tstate, event, frame, instr);
}

static Py_NO_INLINE void
report_exception(PyThreadState *tstate, int probe, _PyInterpreterFrame *frame,
                 _Py_CODEUNIT *instr, PyObject *exception)
{
    Hit hit = _PyVmtally_HitAt(tstate, frame, instr);
    hit.subject =
        exception ? (PyObject *)Py_TYPE(exception) : PyExc_StopIteration;
    if (probe == VMT_PROBE_RAISE || probe == VMT_PROBE_PY_UNWIND ||
        probe == VMT_PROBE_EXCEPTION_ORIGIN) {
        // `instr` may be a cache entry, or part of the instruction before.
        hit.where = frame->instr_ptr;
    }
    report(&hit, probe);
}

// An exception is the one way into or out of a frame that runs no bytecode.
static void
follow_frame(struct _vmtally_thread *thread, int event,
             _PyInterpreterFrame *frame)
{
    if (event == PY_MONITORING_EVENT_PY_THROW ||
        _PyFrame_IsIncomplete(frame)) {
        vmt_stacks_announce(thread->writer, frame);
    }
    if (event == PY_MONITORING_EVENT_PY_UNWIND) {
        thread->cursor.frame = NULL;
    }
}

void
_PyVmtally_Exception(PyThreadState *tstate, int event,
                     _PyInterpreterFrame *frame, _Py_CODEUNIT *instr,
                     PyObject *exception)
{
    const int origin = VMT_PROBE_EXCEPTION_ORIGIN;
    if (VMTALLY_THREAD(tstate)->watched & VMTALLY_FOLLOWS_FRAMES) {
        follow_frame(VMTALLY_THREAD(tstate), event, frame);
    }
    if ((1U << event & VMT_WANTS_EXCEPTIONS && vmt_exceptions_rest()) ||
        _PyFrame_GetCode(frame)->co_flags & CO_NO_MONITORING_EVENTS) {
        return;
    }
    if (!_PyVmtally_CountPlain(tstate, event) && is_watched(tstate, event)) {
        report_exception(tstate, event, frame, instr, exception);
    }
    if (!is_watched(tstate, origin) || exception == NULL ||
        !PyExceptionInstance_Check(exception)) {
        return;
    }
    if (event == PY_MONITORING_EVENT_PY_UNWIND) {
        _PyVmtally_NoteUnwind(tstate, frame, exception);
    }
    else if (event == PY_MONITORING_EVENT_RAISE &&
             _PyVmtally_StartsHere(tstate, frame, exception) &&
             !_PyVmtally_CountPlain(tstate, origin)) {
        report_exception(tstate, origin, frame, instr, exception);
    }
}

static long
small_int(PyObject *object)
{
    bool small = object != NULL && PyLong_Check(object) &&
                 PyUnstable_Long_IsCompact((PyLongObject *)object);
    return small ? PyUnstable_Long_CompactValue((PyLongObject *)object) : 0;
}

void
_PyVmtally_ExtensionEvent(PyThreadState *tstate, int event, PyObject *codelike,
                          int offset, PyObject *argument)
{
    if (!is_watched(tstate, event) || codelike == NULL) {
        return;
    }
    // The offset is the extension's own, so it says nothing about the line.
    Hit hit = {.tstate = tstate, .code = codelike, .offset = offset};
    if (PyCode_Check(codelike)) {
        hit.line = ((PyCodeObject *)codelike)->co_firstlineno;
    }
    if (event == PY_MONITORING_EVENT_LINE) {
        hit.line = (int)small_int(argument);
    }
    else if (event == PY_MONITORING_EVENT_JUMP ||
             event == PY_MONITORING_EVENT_BRANCH) {
        hit.number = small_int(argument);
    }
    else if (event == PY_MONITORING_EVENT_CALL ||
             (event >= PY_MONITORING_EVENT_STOP_ITERATION &&
              event != PY_MONITORING_EVENT_C_RETURN)) {
        hit.subject = argument;
    }
    report(&hit, event);
}
