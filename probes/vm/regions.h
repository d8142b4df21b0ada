// The regions that are open in an interpreter. All of this needs its GIL.
#ifndef VMTALLY_VM_REGIONS_H
#define VMTALLY_VM_REGIONS_H

// `token` pairs an entry with its exit; it is only compared.
extern int _PyVmtally_EnterRegion(PyThreadState *tstate, const void *token,
                                  const char *name);
extern void _PyVmtally_ExitRegion(PyThreadState *tstate, const void *token);
extern void _PyVmtally_ForgetRegions(PyInterpreterState *interp);

// The thread's innermost region; else the one that it was started in, while
// that is open; else "pystats" between sys._stats_on() and off; else NULL.
extern const char *_PyVmtally_CurrentRegion(PyThreadState *tstate);

#endif
