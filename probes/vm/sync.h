// Keeps each interpreter and thread in step with what is wanted of them.
#ifndef VMTALLY_VM_SYNC_H
#define VMTALLY_VM_SYNC_H

#include "pycore_interp.h"

#include "runtime/probes.h"

// For the events of VMT_WANTS_PROMPT, which may be all that a slow loop does:
// switches on at once if a collector has come, so that this one counts. Each
// collector attaches to `flush`, and to that last.
static inline Py_ALWAYS_INLINE void
_PyVmtally_CatchUp(PyThreadState *tstate)
{
    if (VMTALLY_UNLIKELY(vmt_raised(VMT_SEMAPHORE_FLUSH)) &&
        vmt_semaphores[VMT_SEMAPHORE_FLUSH] !=
            tstate->interp->vmtally.shared.seen[VMT_SEMAPHORE_FLUSH]) {
        _PyVmtally_Sync(tstate);
    }
}

// Brings this thread's pointers and masks up to date with its interpreter,
// and has the other threads do so when they next take the GIL.
extern void _PyVmtally_Rebind(PyThreadState *tstate);

// Gives up an ended interpreter's share of the block.
extern void _PyVmtally_Leave(PyInterpreterState *interp);
// Syncs, and announces the process even if nothing has changed.
extern void _PyVmtally_Announce(PyThreadState *tstate);

// The wants that must hear of exceptions. They join a thread's `watched`.
#define VMTALLY_FOLLOWS_FRAMES (VMT_WANT(BY_STACK) | VMT_WANT(BYTECODES))

// What the dispatch table can lead through, on the way to a handler.
enum {
    VMTALLY_STUBS_PAIRS = 1,
    VMTALLY_STUBS_RESUME = 2, // announces frames, for stacks
    VMTALLY_STUBS_TOTAL = 4,  // bytecode.executed
    VMTALLY_STUBS_PLACE = 8,  // and its rows
};

enum _vmtally_allocators { VMTALLY_COUNT_CALLS = 1, VMTALLY_COUNT_BYTES = 2 };

// The switches, each defined beside the CPython code that it changes.
extern void _PyVmtally_SwitchStubs(unsigned stubs);
extern void _PyVmtally_SwitchAllocators(enum _vmtally_allocators on);
extern void _PyVmtally_SetPreviousOpcodes(PyInterpreterState *interp);
extern void _PyVmtally_Reinstrument(PyThreadState *tstate);

// Some code goes without these local events, for lack of memory.
extern void _PyVmtally_DropEvents(PyInterpreterState *interp, uint16_t hidden);

#endif
