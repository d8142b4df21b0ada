// Keeps each interpreter and thread in step with what is wanted of them.
#ifndef VMTALLY_VM_SYNC_H
#define VMTALLY_VM_SYNC_H

#include "pycore_interp.h"
#include "vmtally/protocol.h"

// Brings a thread's pointers and masks up to date with its interpreter.
extern void _PyVmtally_Bind(PyThreadState *tstate);
// The same, after a change that the other threads must pick up too.
extern void _PyVmtally_Rebind(PyThreadState *tstate);

// For the block's header.
extern void _PyVmtally_SetScript(const char *script, bool is_worker);
extern void _PyVmtally_Flush(enum vmt_flush why);
// Gives up an ended interpreter's share of the block.
extern void _PyVmtally_Leave(PyInterpreterState *interp);
// Syncs, and announces the process even if nothing has changed.
extern void _PyVmtally_Announce(PyThreadState *tstate);
// For a child of fork(): it announces itself if it goes on to run Python code.
extern void _PyVmtally_AnnounceSoon(void);

// The switches, each defined beside the CPython code that it changes.
extern void _PyVmtally_SwitchOpcodes(bool on);
extern void _PyVmtally_SwitchAllocators(bool on);
extern void _PyVmtally_RecallOpcodes(PyInterpreterState *interp);
extern int _PyVmtally_Reinstrument(PyThreadState *tstate);

#endif
