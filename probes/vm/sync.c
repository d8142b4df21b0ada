// Nobody can tell the VM that a tracer has come or gone, so it polls the
// semaphores: every 256 function entries and loop iterations, and whenever it
// takes the GIL. A poll only sets a bit in the eval breaker. The change itself
// is made in _Py_HandlePending(), where a signal handler could have called
// sys.monitoring too.
#include "Python.h"
#include "pycore_ceval.h"

#include "hits.h"
#include "probes.h"
#include "regions.h"
#include "sync.h"
#include "writer.h"
#include "wants.h"

#define LOCAL_EVENTS ((1U << _PY_MONITORING_LOCAL_EVENTS) - 1)
#define WATCHABLE (VMT_WANTS_EVENTS | VMT_WANT(EXCEPTION_ORIGIN))

static_assert(VMT_PROBE_RAISE == PY_MONITORING_EVENT_RAISE &&
                  VMT_PROBE_EXCEPTION_ORIGIN == _PY_MONITORING_EVENTS,
              "the catalogue follows sys.monitoring's numbers");

struct _vmtally_switches _PyVmtally_on;

// Where a thread counts when its interpreter does not.
static Totals sink;

static struct {
    int users; // interpreters whose threads may point into the block
    time_t flushed;
    bool forked; // and has yet to announce itself
    uint32_t flags;
    char script[VMT_TEXT_LIMIT];
} process;

static inline bool
is_stale(const struct _vmtally_interp *state)
{
    typedef uint64_t vector __attribute__((vector_size(16), may_alias));
    if (state->raised) {
        return memcmp(state->seen, _PyVmtally_semaphores, sizeof(state->seen));
    }
    const vector *semaphores = (const vector *)_PyVmtally_semaphores;
    vector any = semaphores[0];
#pragma GCC unroll 16
    for (size_t i = 1; i < sizeof(state->seen) / (sizeof(vector)); i++) {
        any |= semaphores[i];
    }
    return any[0] | any[1];
}

void
_PyVmtally_Flush(enum vmt_flush why)
{
    if (_PyVmtally_Raised(SEMAPHORE_FLUSH)) {
        _PyVmtally_Lock();
        _PyVmtally_FireFlush(_PyVmtally_block, why);
        _PyVmtally_Unlock();
    }
}

static Py_NO_INLINE void
flush_if_due(void)
{
    time_t now = time(NULL);
    time_t last = __atomic_load_n(&process.flushed, __ATOMIC_RELAXED);
    if (now != last) {
        __atomic_store_n(&process.flushed, now, __ATOMIC_RELAXED);
        if (last != 0) {
            _PyVmtally_Flush(VMT_FLUSH_PERIODIC);
        }
    }
}

void
_PyVmtally_Poll(PyThreadState *tstate)
{
    const struct _vmtally_interp *state = &tstate->interp->vmtally;
    if (VMTALLY_UNLIKELY(is_stale(state))) {
        _Py_set_eval_breaker_bit(tstate, _PY_VMTALLY_SYNC_BIT);
    }
    else if (VMTALLY_UNLIKELY(state->counting)) {
        flush_if_due();
    }
}

void
_PyVmtally_TookGIL(PyThreadState *tstate)
{
    const struct _vmtally_interp *state = &tstate->interp->vmtally;
    if (VMTALLY_UNLIKELY(is_stale(state))) {
        _Py_set_eval_breaker_bit(tstate, _PY_VMTALLY_SYNC_BIT);
    }
    if (VMTALLY_THREAD(tstate)->generation != state->generation) {
        _PyVmtally_Bind(tstate);
    }
}

void
_PyVmtally_InitThread(PyThreadState *tstate)
{
    PyThreadState *creator = _PyThreadState_GET();
    bool related = creator != NULL && creator->interp == tstate->interp;
    *VMTALLY_THREAD(tstate) = (struct _vmtally_thread){
        .counts = &sink.counts,
        .pairs = &sink.pairs,
        .creator = related ? creator->id : 0,
    };
}

void
_PyVmtally_Bind(PyThreadState *tstate)
{
    struct _vmtally_thread *thread = VMTALLY_THREAD(tstate);
    const struct _vmtally_interp *state = &tstate->interp->vmtally;

    thread->generation = state->generation;
    thread->watched = state->watched;
    thread->plain = state->counting & state->watched & ~state->probed;
    if (state->counting & VMT_WANTS_ROWS) {
        thread->plain = 0;
    }
    else if (state->has_tools) {
        thread->plain &= ~VMT_WANTS_INSTRUMENTED;
    }
    thread->counts = &sink.counts;
    thread->pairs = &sink.pairs;
    thread->tally = 0;
    if (state->counting == 0) {
        return;
    }

    int saved_errno = errno;
    bool with_pairs = state->counting & VMT_WANT(OPCODES);
    const char *region = state->counting & VMT_WANT(REGIONS)
                             ? _PyVmtally_CurrentRegion(tstate)
                             : NULL;
    _PyVmtally_Lock();
    thread->tally = _PyVmtally_FindTally(tstate->interp, region, with_pairs);
    if (thread->tally != 0) {
        struct vmt_tally *tally = _PyVmtally_At(thread->tally);
        thread->counts = &tally->counts;
        if (with_pairs) {
            struct vmt_pairs *pairs = _PyVmtally_At(tally->pairs);
            thread->pairs = &pairs->counts;
        }
    }
    _PyVmtally_Unlock();
    errno = saved_errno;
}

void
_PyVmtally_Rebind(PyThreadState *tstate)
{
    tstate->interp->vmtally.generation++;
    _PyVmtally_Bind(tstate);
}

void
_PyVmtally_SetScript(const char *script, bool is_worker)
{
    PyOS_snprintf(process.script, sizeof(process.script), "%s", script);
    process.flags = is_worker ? VMT_BLOCK_WORKER : 0;
}

// These hold for the whole process. An interpreter that slept through a change
// may find the probes' semaphores as it left them, but not SEMAPHORE_SWITCHES.
static void
set_switches(uint32_t wants, uint16_t *seen)
{
    struct _vmtally_switches on = {
        .spec = wants & VMT_WANT(SPEC) || seen[VMT_PROBE_SPECIALIZE_FAILURE] ||
                seen[VMT_PROBE_MISS] || seen[VMT_PROBE_DEOPT],
        .frames = wants & VMT_WANT(FRAMES),
        .objects = wants & VMT_WANT(OBJECTS),
        .gc = wants & VMT_WANT(GC),
    };
    bool opcodes = wants & VMT_WANT(OPCODES);
    _PyVmtally_on = on;
    _PyVmtally_SwitchOpcodes(opcodes);
    _PyVmtally_SwitchAllocators(on.objects);
    seen[SEMAPHORE_SWITCHES] = (wants ? 1 : 0) | (opcodes ? 2 : 0) |
                               (on.spec ? 4 : 0) | (on.frames ? 8 : 0) |
                               (on.objects ? 16 : 0) | (on.gc ? 32 : 0);
    __atomic_store_n(&_PyVmtally_semaphores[SEMAPHORE_SWITCHES],
                     seen[SEMAPHORE_SWITCHES], __ATOMIC_RELAXED);
}

static void
describe_block(uint32_t wants, uint32_t events)
{
    struct vmt_block *block = _PyVmtally_block;
    for (int event = 0; event < VMT_PROBE_EXCEPTION_ORIGIN; event++) {
        block->switched_on[event] += (events & ~block->events) >> event & 1;
    }
    block->events = events & VMT_WANTS_EVENTS;
    block->counting = wants;
}

// The block goes when the last interpreter has left it, so that a process is
// afterwards as it was before. A consumer's baseline keeps it alive too.
static void
set_counting(PyInterpreterState *interp, uint32_t wants)
{
    struct _vmtally_interp *state = &interp->vmtally;
    if (wants && _PyVmtally_block == NULL) {
        _PyVmtally_OpenBlock(process.script, process.flags);
    }
    if (wants != state->counting) {
        _PyVmtally_ForgetSites(interp);
    }
    process.users += (wants != 0) - (state->counting != 0);
    state->counting = wants;
    if (wants == 0) {
        _PyVmtally_ReleaseTallies(interp);
    }
    if (_PyVmtally_block != NULL && !process.users && !_PyVmtally_ApiWants()) {
        _PyVmtally_FireFlush(_PyVmtally_block, VMT_FLUSH_FINAL);
        _PyVmtally_ForgetTallies();
        _PyVmtally_CloseBlock();
    }
}

void
_PyVmtally_Leave(PyInterpreterState *interp)
{
    _PyVmtally_Lock();
    set_counting(interp, 0);
    _PyVmtally_Unlock();
}

static void
instrument_watched(PyThreadState *tstate)
{
    struct _vmtally_interp *state = &tstate->interp->vmtally;
    uint16_t hidden = state->watched & LOCAL_EVENTS;
    if (state->watched & (VMT_WANT(C_RETURN) | VMT_WANT(C_RAISE))) {
        hidden |= VMT_WANT(CALL);
    }
    if (hidden == state->hidden) {
        return;
    }
    state->hidden = hidden;
    if (_PyVmtally_Reinstrument(tstate) < 0 && state->counting) {
        __atomic_add_fetch(&_PyVmtally_block->failures, 1, __ATOMIC_RELAXED);
    }
}

// Needs the lock.
static void
obey(PyInterpreterState *interp, uint16_t *seen)
{
    struct _vmtally_interp *state = &interp->vmtally;
    uint32_t wants = _PyVmtally_Wants(seen);
    state->probed = _PyVmtally_ProbedEvents(seen);
    state->in_stats_region = _PyVmtally_InStatsRegion();
    uint32_t events = (wants & WATCHABLE) | state->probed;
    state->scope_epoch += events != state->watched;
    state->watched = events;
    set_switches(wants, seen);
    set_counting(interp, wants);
    if (_PyVmtally_block != NULL) {
        describe_block(wants, events);
    }
}

static void
sync_interpreter(PyThreadState *tstate, bool announce)
{
    PyInterpreterState *interp = tstate->interp;
    struct _vmtally_interp *state = &interp->vmtally;
    uint32_t counted_before = state->counting;
    // Too late to change anything, which the announcement shows a collector.
    bool ending = _PyInterpreterState_GetFinalizing(interp) != NULL;
    uint16_t seen[VMTALLY_SEMAPHORES];

    // Read under the lock, so that an older reading never undoes a newer one.
    _PyVmtally_Lock();
    memcpy(seen, _PyVmtally_semaphores, sizeof(seen));
    announce |= memcmp(seen, state->seen, SEMAPHORE_API * sizeof(*seen)) != 0;
    if (!ending) {
        obey(interp, seen);
    }
    memcpy(state->seen, seen, sizeof(seen));
    state->raised = false;
    for (int i = 0; i < VMTALLY_SEMAPHORES; i++) {
        state->raised |= seen[i] != 0;
    }
    _PyVmtally_Unlock();

    if (!ending) {
        // Instrumenting allocates, so the thread must have left a freed block.
        _PyVmtally_Rebind(tstate);
        instrument_watched(tstate);
    }
    if (state->counting & ~counted_before & VMT_WANT(OPCODES)) {
        _PyVmtally_RecallOpcodes(interp);
    }
    if (announce || (state->counting && !counted_before)) {
        _PyVmtally_Flush(VMT_FLUSH_CHANGE);
    }
}

void
_PyVmtally_Sync(PyThreadState *tstate)
{
    int saved_errno = errno;
    _Py_unset_eval_breaker_bit(tstate, _PY_VMTALLY_SYNC_BIT);
    if (process.forked) {
        _PyVmtally_AfterFork(tstate);
    }
    else if (is_stale(&tstate->interp->vmtally)) {
        sync_interpreter(tstate, false);
    }
    errno = saved_errno;
}

void
_PyVmtally_Announce(PyThreadState *tstate)
{
    process.flushed = 0;
    process.forked = false;
    sync_interpreter(tstate, true);
}

void
_PyVmtally_AnnounceSoon(void)
{
    PyThreadState *tstate = _PyThreadState_GET();
    process.forked = true;
    _PyVmtally_semaphores[SEMAPHORE_SWITCHES] = UINT16_MAX;
    if (tstate != NULL) {
        _Py_set_eval_breaker_bit(tstate, _PY_VMTALLY_SYNC_BIT);
    }
}
