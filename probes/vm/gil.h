// Times the GIL. These are for a thread that holds it.
#ifndef VMTALLY_VM_GIL_H
#define VMTALLY_VM_GIL_H

#include "pycore_interp.h"

// It has just taken it. `since` is when it began to wait, or 0.
extern void _PyVmtally_HasGIL(PyThreadState *tstate, PyTime_t since);

// At a poll, so that a thread that never lets go is counted too.
extern void _PyVmtally_KeepsGIL(PyThreadState *tstate);

// After a sync: times from before the attach or the fork must not count.
extern void _PyVmtally_RestartGIL(PyThreadState *tstate,
                                  const struct vmt_interpreter *before,
                                  bool is_new);

#endif
