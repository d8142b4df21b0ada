// The regions that are open in an interpreter. All of this needs its GIL.
#ifndef VMTALLY_VM_REGIONS_H
#define VMTALLY_VM_REGIONS_H

typedef struct _vmtally_region Region;

// `entries` is the list, at first NULL, of one `with` object's open entries.
extern int _PyVmtally_EnterRegion(PyThreadState *tstate, Region **entries,
                                  const char *name);
extern void _PyVmtally_ExitRegion(PyThreadState *tstate, Region **entries);
extern void _PyVmtally_ForgetRegions(PyInterpreterState *interp);

// The thread's innermost region; else the one that it was started in, while
// that is open; else "pystats" between sys._stats_on() and off; else NULL.
extern const char *_PyVmtally_CurrentRegion(PyThreadState *tstate);

#endif
