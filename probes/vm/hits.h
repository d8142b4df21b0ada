// Makes hits, and counts them.
#ifndef VMTALLY_VM_HITS_H
#define VMTALLY_VM_HITS_H

#include "pycore_frame.h"
#include "pycore_interp.h"

#include "python/hit.h"

typedef struct vmt_hit Hit;

static inline Hit
_PyVmtally_HitAt(PyThreadState *tstate, _PyInterpreterFrame *frame,
                 const _Py_CODEUNIT *instr)
{
    PyCodeObject *code = _PyFrame_GetCode(frame);
    return (Hit){
        .tstate = tstate,
        .frame = frame,
        .code = (PyObject *)code,
        .where = instr,
        .offset = (int)((const char *)instr - code->co_code_adaptive),
    };
}

// A hit at whatever Python code the thread is running, if any.
extern Hit _PyVmtally_HitHere(PyThreadState *tstate);

#define VMTALLY_WANTED(tstate, ID) \
    VMT_WANTED(&(tstate)->interp->vmtally.shared.counting, ID)

// Whether a want is counted, or the probe that goes with it attached.
#define VMTALLY_WATCHED(tstate, WANT, PROBE) \
    (VMTALLY_WANTED(tstate, WANT) || vmt_raised(VMT_PROBE_##PROBE))

// The context for the key of the hit's row: its call, its thread, or 0.
extern uint32_t _PyVmtally_ContextOf(const Hit *hit);

// The count of the hit's row, for a writer that keeps rows. Never NULL.
extern __u64 *_PyVmtally_RowOf(const Hit *hit, uint32_t slot);

extern void _PyVmtally_AddToRow(const Hit *hit, uint32_t slot,
                                uint64_t weight);

// Adds to a slot, and to the hit's row if rows are wanted.
static inline void
_PyVmtally_Add(const Hit *hit, uint32_t slot, uint64_t weight)
{
    if (VMTALLY_COUNTING(hit->tstate->interp) & VMT_WANTS_ROWS && weight) {
        _PyVmtally_AddToRow(hit, slot, weight);
    }
    ((__u64 *)VMTALLY_THREAD(hit->tstate)->counts)[slot] += weight;
}

static inline void
_PyVmtally_Count(const Hit *hit, uint32_t slot)
{
    _PyVmtally_Add(hit, slot, 1);
}

#endif
