// The frames of suspended greenlets, which are on no thread's stack.
#ifndef VMTALLY_VM_GREENLETS_H
#define VMTALLY_VM_GREENLETS_H

// Brings their code's instrumentation up to date. Returns -1 with an exception
// set if that fails.
extern int _PyVmtally_InstrumentGreenlets(PyInterpreterState *interp);

#endif
