// Gives each thread its writer, its masks of events and its region.
#ifndef VMTALLY_VM_THREADS_H
#define VMTALLY_VM_THREADS_H

#include "pycore_interp.h"

// The wants that must hear of exceptions. They join a thread's `watched`.
#define VMTALLY_FOLLOWS_FRAMES (VMT_WANT(BY_STACK) | VMT_WANT(BYTECODES))

// Brings this thread's pointers and masks up to date with its interpreter.
extern void _PyVmtally_Bind(PyThreadState *tstate);
// Likewise, and has the other threads do so when they next take the GIL.
extern void _PyVmtally_Rebind(PyThreadState *tstate);

// A fork or a sync can free the rows that these refer to.
static inline void
_PyVmtally_LeaveRows(struct _vmtally_thread *thread)
{
    thread->record = 0;
    thread->cursor.frame = NULL;
}

#endif
