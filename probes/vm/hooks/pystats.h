// For Include/pystats.h, in a build with VMTALLY_REFCOUNTS. Python.h includes
// that before it declares any object, and may not bring our headers with it,
// so the counting is done out of line.
#ifndef VMTALLY_VM_HOOKS_PYSTATS_H
#define VMTALLY_VM_HOOKS_PYSTATS_H

// A copy of _PyVmtally_on.objects, which only the core can see.
PyAPI_DATA(char) _PyVmtally_counts_references;
PyAPI_FUNC(void) _PyVmtally_Count_interpreter_increfs(void);
PyAPI_FUNC(void) _PyVmtally_Count_interpreter_decrefs(void);
PyAPI_FUNC(void) _PyVmtally_Count_increfs(void);
PyAPI_FUNC(void) _PyVmtally_Count_decrefs(void);

#define VMTALLY_COUNT_REFERENCE(field)                           \
    do {                                                         \
        if (__builtin_expect(_PyVmtally_counts_references, 0)) { \
            _PyVmtally_Count_##field();                          \
        }                                                        \
    } while (0)

// As in pystats, the files that define this are "the interpreter".
#ifdef _PY_INTERPRETER
#define _Py_INCREF_STAT_INC() VMTALLY_COUNT_REFERENCE(interpreter_increfs)
#define _Py_DECREF_STAT_INC() VMTALLY_COUNT_REFERENCE(interpreter_decrefs)
#else
#define _Py_INCREF_STAT_INC() VMTALLY_COUNT_REFERENCE(increfs)
#define _Py_DECREF_STAT_INC() VMTALLY_COUNT_REFERENCE(decrefs)
#endif

#endif
