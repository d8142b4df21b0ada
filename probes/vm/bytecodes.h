// The rows of bytecode.executed.
#ifndef VMTALLY_VM_BYTECODES_H
#define VMTALLY_VM_BYTECODES_H

#include "pycore_frame.h"
#include "pycore_interp.h"

// Counts an instruction, if the thread's cursor is at its frame. The bounds
// matter only if another interpreter has taken the stubs away for a while.
static inline Py_ALWAYS_INLINE bool
_PyVmtally_CountAtCursor(PyThreadState *tstate,
                         const _PyInterpreterFrame *frame,
                         const _Py_CODEUNIT *instr)
{
    const struct _vmtally_cursor *cursor = &VMTALLY_THREAD(tstate)->cursor;
    uintptr_t offset = (uintptr_t)instr - cursor->start;
    if (VMTALLY_UNLIKELY(frame != cursor->frame || offset >= cursor->size)) {
        return false;
    }
    cursor
        ->counts[*(const uint16_t *)((const char *)cursor->lines + offset)]++;
    return true;
}

// Counts any other instruction.
extern void _PyVmtally_MoveCursor(PyThreadState *tstate,
                                  _PyInterpreterFrame *frame,
                                  const _Py_CODEUNIT *instr, int opcode);

#endif
