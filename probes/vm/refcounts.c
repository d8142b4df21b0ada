// Increfs and decrefs. See hooks/pystats.h.
#include "Python.h"
#include "pycore_pystate.h"

#ifdef VMTALLY_REFCOUNTS

char _PyVmtally_counts_references;

// There is no thread state at times while an interpreter is made or ended.
#define DEFINE_COUNT(field, key, text)                      \
    void _PyVmtally_Count_##field(void)                     \
    {                                                       \
        PyThreadState *tstate = _PyThreadState_GET();       \
        if (tstate != NULL) {                               \
            VMTALLY_THREAD(tstate)->counts->object.field++; \
        }                                                   \
    }
VMT_REFERENCE_COUNTERS(DEFINE_COUNT)

#endif
