#include "Python.h"
#include "pycore_pystate.h"

#include "python/region.h"
#include "runtime/sync.h"
#include "vm/threads.h"

static struct vmt_thread
identify(PyThreadState *tstate)
{
    return (struct vmt_thread){
        .interpreter = &tstate->interp->vmtally.shared,
        .id = tstate->id,
        .lineage = &VMTALLY_THREAD(tstate)->lineage,
        .newest = tstate->interp->threads.next_unique_id,
        .region_state = &VMTALLY_THREAD(tstate)->region_state,
    };
}

static void
point_at(struct _vmtally_thread *thread, struct vmt_writer *writer)
{
    thread->writer = writer;
    thread->counts = writer->counts;
    thread->pairs = writer->pairs;
}

Py_NO_INLINE void
_PyVmtally_Bind(PyThreadState *tstate)
{
    struct _vmtally_thread *thread = VMTALLY_THREAD(tstate);
    const struct _vmtally_interp *state = &tstate->interp->vmtally;
    uint32_t counting = VMTALLY_COUNTING(tstate->interp);

    thread->generation = state->generation;
    _PyVmtally_LeaveRows(thread);
    thread->watched =
        state->shared.watched | (counting & VMTALLY_FOLLOWS_FRAMES);
    thread->plain = counting & state->shared.watched & ~state->shared.probed;
    if (state->writer != NULL) {
        uint32_t quick =
            counting & VMT_WANT(BY_DETAIL) ? VMT_WANT(PY_START) : UINT32_MAX;
        state->writer->quick_events =
            state->has_tools ? 0 : thread->plain & quick;
    }
    if (counting & VMT_WANTS_ROWS) {
        thread->plain = 0;
    }
    else if (state->has_tools) {
        thread->plain &= ~VMT_WANTS_INSTRUMENTED;
    }
    point_at(thread, state->writer ? state->writer : &vmt_no_writer);
    if (state->writer != NULL && counting & VMT_WANT(REGIONS)) {
        struct vmt_thread self = identify(tstate);
        vmt_set_region(state->writer, vmt_region_of(&self));
        // The threads share the writer, so each must bind at every turn.
        thread->generation--;
    }
}

void
_PyVmtally_Rebind(PyThreadState *tstate)
{
    tstate->interp->vmtally.generation++;
    _PyVmtally_Bind(tstate);
}

void
_PyVmtally_FollowContext(PyThreadState *tstate)
{
    struct vmt_thread self = identify(tstate);
    VMTALLY_THREAD(tstate)->context_version = tstate->context_ver;
    if (vmt_regions_follow_task(&self, vmt_task_region(self.interpreter)) &&
        VMT_WANTED(&self.interpreter->counting, REGIONS)) {
        _PyVmtally_Bind(tstate);
    }
}

void
_PyVmtally_InitThread(PyThreadState *tstate)
{
    PyThreadState *creator = _PyThreadState_GET();
    *VMTALLY_THREAD(tstate) = (struct _vmtally_thread){0};
    vmt_regions_set_key(&VMTALLY_THREAD(tstate)->region_state, tstate);
    if (creator != NULL && creator->interp == tstate->interp) {
        struct vmt_thread self = identify(creator);
        VMTALLY_THREAD(tstate)->lineage =
            vmt_lineage_of_child(&self, tstate->id);
        struct vmt_thread child = identify(tstate);
        vmt_regions_show(&child);
    }
    point_at(VMTALLY_THREAD(tstate), &vmt_no_writer);
}

void
vmt_host_regions_changed(void)
{
    _PyVmtally_Rebind(_PyThreadState_GET());
}

struct vmt_thread
vmt_host_thread(void)
{
    return identify(_PyThreadState_GET());
}

void
vmt_host_retime_threads(void)
{
    HEAD_LOCK(&_PyRuntime);
    for (PyThreadState *tstate = _PyInterpreterState_GET()->threads.head;
         tstate != NULL; tstate = tstate->next) {
        struct vmt_thread thread = identify(tstate);
        vmt_regions_retime(&thread);
        vmt_regions_show(&thread);
    }
    HEAD_UNLOCK(&_PyRuntime);
}
