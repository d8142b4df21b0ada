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

// Syncs, and announces the process even if nothing has changed.
extern void _PyVmtally_Announce(PyThreadState *tstate);

#endif
