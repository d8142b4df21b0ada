// Where an exception starts. See python/origin.h.
#ifndef VMTALLY_VM_ORIGIN_H
#define VMTALLY_VM_ORIGIN_H

#include "pycore_frame.h"

// For each RAISE: whether the exception starts in this frame.
extern bool _PyVmtally_StartsHere(PyThreadState *tstate,
                                  _PyInterpreterFrame *frame,
                                  PyObject *exception);

// For each PY_UNWIND.
extern void _PyVmtally_NoteUnwind(PyThreadState *tstate,
                                  _PyInterpreterFrame *frame,
                                  PyObject *exception);

#endif
