// The frames that a stack switcher such as greenlet has suspended.
#ifndef VMTALLY_VM_SUSPENDED_H
#define VMTALLY_VM_SUSPENDED_H

// Brings their code's instrumentation up to date. Returns -1 with an exception
// set if that fails.
extern int _PyVmtally_InstrumentSuspended(PyInterpreterState *interp);

#endif
