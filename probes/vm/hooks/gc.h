// Included by Python/gc.c: counts and times collections.
#include "runtime/system.h"
#include "vm/hits.h"
#include "vm/sync.h"

#undef OBJECT_STAT_INC
#undef GC_STAT_ADD
#define OBJECT_STAT_INC(name) ((void)0)
#define GC_STAT_ADD(generation, name, n) VMTALLY_GC_##name(generation, n)
#define VMTALLY_GC_collections(generation, n) vmtally_gc_begin(tstate)
#define VMTALLY_GC_objects_collected(generation, n) \
    vmtally_gc_end(tstate, generation, n)

// Visits are counted by passing tp_traverse another visitor, not by a guard.
#define VMTALLY_VISITORS(X) X(visit_decref) X(visit_reachable) X(visit_move)

static VMT_THREAD_LOCAL uint64_t vmtally_visits;

#define VMTALLY_DEFINE_VISITOR(visit)                            \
    static int visit(PyObject *op, void *arg);                   \
    static visitproc vmtally_##visit = visit;                    \
    static int vmtally_counting_##visit(PyObject *op, void *arg) \
    {                                                            \
        vmtally_visits++;                                        \
        return visit(op, arg);                                   \
    }
VMTALLY_VISITORS(VMTALLY_DEFINE_VISITOR)

#define VMTALLY_CHOOSE_VISITOR(visit) \
    vmtally_##visit = _PyVmtally_on.gc ? vmtally_counting_##visit : visit;

static void
vmtally_gc_begin(PyThreadState *tstate)
{
    struct _vmtally_interp *state = &tstate->interp->vmtally;
    _PyVmtally_CatchUp(tstate);
    VMTALLY_VISITORS(VMTALLY_CHOOSE_VISITOR)
    state->gc_counted = _PyVmtally_on.gc;
    state->gc_visits = vmtally_visits;
    bool is_timed = _PyVmtally_on.gc || vmt_raised(VMT_PROBE_GC_PAUSE);
    state->gc_started = is_timed ? _PyVmtally_Now() : 0;
}

// All of a collection is counted as it ends, so no window holds a part of one.
static void
vmtally_gc_end(PyThreadState *tstate, int generation, Py_ssize_t collected)
{
    static const char *const labels[VMT_GENERATIONS] = {
        "generation 0", "generation 1", "generation 2"};
    const struct _vmtally_interp *state = &tstate->interp->vmtally;
    uint64_t visits = vmtally_visits - state->gc_visits;
    // A finalizer may have made this one's interpreter collect inside another.
    vmtally_visits = state->gc_visits;
    if (state->gc_started == 0) {
        return;
    }
    uint64_t pause = _PyVmtally_Now() - state->gc_started;
    Hit hit = _PyVmtally_HitHere(tstate);
    if (state->gc_counted && _PyVmtally_on.gc) {
        _PyVmtally_Count(&hit, VMT_GC_SLOT(generation, collections));
        _PyVmtally_Add(&hit, VMT_GC_SLOT(generation, visits), visits);
        _PyVmtally_Add(&hit, VMT_GC_SLOT(generation, collected), collected);
        _PyVmtally_Add(&hit, VMT_GC_SLOT(generation, pause_ns), pause);
        _PyVmtally_Count(&hit, VMT_GC_SLOT(generation, pauses_under_10us) +
                                   vmt_bucket_of(pause));
    }
    hit.label = labels[generation];
    hit.number = (long)pause;
    vmt_hit_fire(&hit, VMT_PROBE_GC_PAUSE);
}
