// Tells the runtime where a thread is when it allocates. It may lack the GIL:
// its own frames stay as they are all the same.
#include "Python.h"
#include "pycore_pystate.h"

#include "runtime/thinning.h"
#include "vm/hits.h"

const int vmt_host_burst_share = VMT_BURST_SHARE / 2;

bool
vmt_host_is_ending(void)
{
    return Py_IsFinalizing();
}

const void *
vmt_host_cpython(void)
{
    return (const void *)vmt_host_cpython;
}

const void *
vmt_host_instruction(void)
{
    const PyThreadState *tstate = PyGILState_GetThisThreadState();
    const _PyInterpreterFrame *frame = tstate ? tstate->current_frame : NULL;
    return frame != NULL ? frame->instr_ptr : NULL;
}

void
vmt_host_locate(vmt_place_visitor *visit, void *context)
{
    PyThreadState *tstate = PyGILState_GetThisThreadState();
    Hit hit = tstate != NULL ? _PyVmtally_HitHere(tstate) : (Hit){0};
    bool has_gil = tstate != NULL && tstate == _PyThreadState_GET();
    hit.is_sample = true;
    visit(&hit, has_gil ? tstate->interp->vmtally.writer : NULL, context);
}

// The eval loop polls for all else.
void
vmt_host_poll(void)
{
    vmt_thinning_tick(false);
}
