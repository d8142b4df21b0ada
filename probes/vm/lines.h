// From an instruction to its line, in a time that does not grow with the code.
// All of this needs the interpreter's GIL.
#ifndef VMTALLY_VM_LINES_H
#define VMTALLY_VM_LINES_H

// As PyCode_Addr2Line(), but for the code unit with this index.
extern int _PyVmtally_LineOf(PyInterpreterState *interp, PyCodeObject *code,
                             int index);
extern void _PyVmtally_ForgetLines(PyInterpreterState *interp);

#endif
