// Included by Objects/genobject.c.
#include "vm/stacks.h"

// While throw() passes through a generator to what it awaits, the generator is
// among the callers, although it has not resumed.
static inline void
vmtally_throw_passes(PyThreadState *tstate, _PyInterpreterFrame *frame)
{
    vmt_stacks_announce(VMTALLY_THREAD(tstate)->writer, frame);
}

// Later releases close a suspended generator
// without running it only if no tool listens for PY_UNWIND. We count as one,
// except near a recursion limit: a running generator holds a level while it
// releases what it was iterating over, whose cleanup may need that level.
#define VMTALLY_ROOM_TO_CLOSE 100

static inline bool
vmtally_sees_unwind(PyThreadState *tstate)
{
    return VMTALLY_THREAD(tstate)->watched & VMT_WANT(PY_UNWIND) &&
           tstate->py_recursion_remaining >= VMTALLY_ROOM_TO_CLOSE &&
           tstate->c_recursion_remaining >= VMTALLY_ROOM_TO_CLOSE;
}

#define _PyEval_NoToolsForUnwind(tstate) \
    (_PyEval_NoToolsForUnwind(tstate) && !vmtally_sees_unwind(tstate))
