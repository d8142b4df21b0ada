// The VM polls the semaphores every 256 function entries and loop iterations,
// and whenever it takes the GIL. A poll only sets a bit in the eval breaker.
// The change itself is made where a signal handler, a tool or another thread
// could have called sys.monitoring too: in _Py_HandlePending(), at the end of
// PyEval_RestoreThread(), and in _PyVmtally_CatchUp().
#include "Python.h"
#include "pycore_ceval.h"

#include "vmtally/layout.h"

#include "python/lines.h"
#include "runtime/host.h"
#include "runtime/light.h"
#include "runtime/sync.h"
#include "vm/gil.h"
#include "vm/switches.h"
#include "vm/sync.h"
#include "vm/threads.h"

static_assert(VMT_PROBE_RAISE == PY_MONITORING_EVENT_RAISE &&
                  VMT_PROBE_EXCEPTION_ORIGIN == _PY_MONITORING_EVENTS,
              "the catalogue follows sys.monitoring's numbers");

#define TICKS_IN_A_BURST 16

static struct vmt_interpreter_list interpreters
    __attribute__((used, section(VMT_INTERPRETERS_SECTION))) = {
        .head = (uintptr_t)&_PyRuntime.interpreters.head,
        .semaphores = (uintptr_t)vmt_semaphores,
        .semaphore_count = VMT_SEMAPHORE_API,
        .next = offsetof(PyInterpreterState, next),
        .seen = offsetof(PyInterpreterState, vmtally.shared.seen),
        .gil = offsetof(PyInterpreterState, ceval.gil),
        .locked = offsetof(struct _gil_runtime_state, locked),
};

void
_PyVmtally_Poll(PyThreadState *tstate)
{
    const struct vmt_interpreter *shared = &tstate->interp->vmtally.shared;
    if (VMTALLY_UNLIKELY(vmt_is_stale(shared))) {
        _Py_set_eval_breaker_bit(tstate, _PY_VMTALLY_SYNC_BIT);
    }
    else if (VMTALLY_UNLIKELY(shared->asked)) {
        VMTALLY_IF_GIL(_PyVmtally_KeepsGIL(tstate));
        vmt_flush_if_due();
    }
    // A burst ends at a poll, and a tick can be a long call of C.
    if (VMTALLY_UNLIKELY(shared->asked) && vmt_light_is_in_burst()) {
        VMTALLY_THREAD(tstate)->countdown = TICKS_IN_A_BURST;
    }
}

void
_PyVmtally_TookGIL(PyThreadState *tstate, PyTime_t since)
{
    const struct _vmtally_interp *state = &tstate->interp->vmtally;
    if (VMTALLY_UNLIKELY(vmt_is_stale(&state->shared))) {
        _Py_set_eval_breaker_bit(tstate, _PY_VMTALLY_SYNC_BIT);
        _PyVmtally_LeaveRows(VMTALLY_THREAD(tstate));
    }
    if (VMTALLY_THREAD(tstate)->generation != state->generation) {
        _PyVmtally_Bind(tstate);
    }
    VMTALLY_IF_GIL(_PyVmtally_HasGIL(tstate, since));
}

// One with a GIL of its own may be far from its next poll.
static void
tell_other_interpreters(const PyInterpreterState *interp)
{
    HEAD_LOCK(&_PyRuntime);
    for (PyInterpreterState *other = _PyRuntime.interpreters.head;
         other != NULL; other = other->next) {
        PyThreadState *thread = other == interp ? NULL : other->threads.head;
        for (; thread != NULL; thread = thread->next) {
            _Py_set_eval_breaker_bit(thread, _PY_VMTALLY_SYNC_BIT);
        }
    }
    HEAD_UNLOCK(&_PyRuntime);
}

static void
sync_interpreter(PyThreadState *tstate, bool is_new)
{
    PyInterpreterState *interp = tstate->interp;
    struct _vmtally_interp *state = &interp->vmtally;
    const struct vmt_interpreter before = state->shared;
    // Too late to change anything, which the announcement shows a collector.
    bool ending = _PyInterpreterState_GetFinalizing(interp) != NULL;

    _PyVmtally_LeaveRows(VMTALLY_THREAD(tstate));
    bool announce = vmt_sync(&state->shared, ending) || is_new;
    if (!ending) {
        state->scope_epoch += state->shared.watched != before.watched;
        vmt_lines_forget(&interp->vmtally.lines);
        vmt_update_writer(&state->writer, &state->shared);
        // Instrumenting allocates, so the thread must have left a freed block.
        _PyVmtally_Rebind(tstate);
        _PyVmtally_SampleAllocators(
            VMT_WANTED(&state->shared.counting, MEMORY));
        _PyVmtally_RestartGIL(tstate, &before, is_new);
        vmt_host_retime_threads();
    }
    // A collector takes CPU time before this for work that went uncounted.
    if (announce || (state->shared.asked && !before.asked)) {
        vmt_flush(VMT_FLUSH_CHANGE);
    }
    if (!ending) {
        _PyVmtally_InstrumentWatched(tstate);
    }
    if (VMT_WANTED(&state->shared.counting, OPCODES) &&
        !VMT_WANTED(&before.counting, OPCODES)) {
        _PyVmtally_SetPreviousOpcodes(interp);
    }
}

void
_PyVmtally_Sync(PyThreadState *tstate)
{
    int saved_errno = errno;
    _Py_unset_eval_breaker_bit(tstate, _PY_VMTALLY_SYNC_BIT);
    if (vmt_finish_fork()) {
        _PyVmtally_AfterFork(tstate);
    }
    else if (vmt_is_stale(&tstate->interp->vmtally.shared)) {
        sync_interpreter(tstate, false);
        tell_other_interpreters(tstate->interp);
    }
    errno = saved_errno;
}

void
_PyVmtally_Announce(PyThreadState *tstate)
{
    vmt_finish_fork();
    sync_interpreter(tstate, true);
}

void
_PyVmtally_AfterFork(PyThreadState *tstate)
{
    // Semaphores raised for the parent alone drop when their probe fires here.
    vmt_fire_selectors();
    _PyVmtally_Announce(tstate);
}

struct vmt_wants
vmt_host_served(void)
{
    return vmt_layout_wants(&vmt_builtin_layout, VMT_WANT_IS_SERVED);
}

uint16_t
vmt_host_switch(struct vmt_wants wants, const uint16_t *semaphores)
{
    struct _vmtally_switches on = {
        .spec = VMT_WANTED(&wants, SPEC) ||
                semaphores[VMT_PROBE_SPECIALIZE_FAILURE] ||
                semaphores[VMT_PROBE_MISS] || semaphores[VMT_PROBE_DEOPT],
        .frames = VMT_WANTED(&wants, FRAMES),
        .objects = VMT_WANTED(&wants, OBJECTS),
        .gc = VMT_WANTED(&wants, GC),
        .gil = VMT_WANTED(&wants, GIL) || semaphores[VMT_PROBE_GIL_WAIT],
    };
    bool allocs =
        VMT_WANTED(&wants, ALLOCS) || semaphores[VMT_PROBE_ALLOC_OBJECT];
    uint32_t mask = vmt_wants_mask(&wants);
    bool announces = mask & VMT_WANT(BY_STACK) && !VMT_WANTED(&wants, LIGHT);
    unsigned stubs = (mask & VMT_WANT(OPCODES) ? VMTALLY_STUBS_PAIRS : 0) |
                     (announces ? VMTALLY_STUBS_RESUME : 0) |
                     (mask & VMT_WANT(BYTECODES) ? VMTALLY_STUBS_TOTAL : 0) |
                     (mask & VMT_WANT(BYTECODES) && mask & VMT_WANTS_ROWS
                          ? VMTALLY_STUBS_PLACE
                          : 0);
    _PyVmtally_on = on;
#ifdef VMTALLY_REFCOUNTS
    _PyVmtally_counts_references = on.objects;
#endif
    _PyVmtally_SwitchStubs(stubs);
    _PyVmtally_SwitchAllocators((on.objects ? VMTALLY_COUNT_CALLS : 0) |
                                (allocs ? VMTALLY_COUNT_BYTES : 0));
    _PyVmtally_SetObjectListener(VMTALLY_WE_LISTEN, allocs);
    return (vmt_wants_any(wants) ? 1 : 0) | stubs << 6 | (on.spec ? 4 : 0) |
           (on.frames ? 8 : 0) | (on.objects ? 16 : 0) | (on.gc ? 32 : 0) |
           (on.gil ? 2 : 0) | (allocs ? 1024 : 0);
}

void
vmt_host_sync(void)
{
    _PyVmtally_Sync(_PyThreadState_GET());
}
