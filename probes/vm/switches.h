// What a sync switches. Each is defined in hooks/, beside the CPython code
// that it changes.
#ifndef VMTALLY_VM_SWITCHES_H
#define VMTALLY_VM_SWITCHES_H

// What the dispatch table can lead through, on the way to a handler.
enum {
    VMTALLY_STUBS_PAIRS = 1,
    VMTALLY_STUBS_RESUME = 2, // announces frames, for stacks
    VMTALLY_STUBS_TOTAL = 4,  // bytecode.executed
    VMTALLY_STUBS_PLACE = 8,  // and its rows
};

enum _vmtally_allocators { VMTALLY_COUNT_CALLS = 1, VMTALLY_COUNT_BYTES = 2 };

extern void _PyVmtally_SwitchStubs(unsigned stubs);
extern void _PyVmtally_SwitchAllocators(enum _vmtally_allocators on);
extern void _PyVmtally_SampleAllocators(bool on);
extern void _PyVmtally_SetPreviousOpcodes(PyInterpreterState *interp);
extern void _PyVmtally_InstrumentWatched(PyThreadState *tstate);

#endif
