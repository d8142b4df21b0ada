// The specializer's statistics. Call these only while _PyVmtally_on.spec.
#ifndef VMTALLY_VM_SPECIALIZATION_H
#define VMTALLY_VM_SPECIALIZATION_H

#include "pycore_frame.h"
#include "common/builtin.h"

#define VMTALLY_FAMILY(opcode) \
    families[vmt_builtin_declaration.opcodes[opcode].family]

// A guard of the instruction that `frame` is at has failed.
extern void _PyVmtally_Miss(PyThreadState *tstate, _PyInterpreterFrame *frame,
                            PyObject **stack_pointer);

// The specializer gives its reason first, then gives up.
extern void _PyVmtally_FailureKind(int opcode, int kind);
extern void _PyVmtally_Failure(int opcode);

#endif
