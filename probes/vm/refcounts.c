// Increfs and decrefs. See hooks/pystats.h.
#include "Python.h"
#include "pycore_pystate.h"

#ifdef VMTALLY_REFCOUNTS

char _PyVmtally_counts_references;

void
_PyVmtally_CountReference(unsigned slot)
{
    // There is none at times while an interpreter is made or ended.
    PyThreadState *tstate = _PyThreadState_GET();
    if (tstate != NULL) {
        ((__u64 *)VMTALLY_THREAD(tstate)->counts)[slot]++;
    }
}

#endif
