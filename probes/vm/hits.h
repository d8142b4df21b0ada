// One occurrence of something, on its way to a counter, a row or a probe.
#ifndef VMTALLY_VM_HITS_H
#define VMTALLY_VM_HITS_H

#include "pycore_frame.h"
#include "pycore_interp.h"

#include "runtime/fire.h"

typedef struct vmt_hit {
    PyThreadState *tstate;
    _PyInterpreterFrame *frame; // NULL if an extension fired it
    PyObject *code;             // a code object, anything like one, or NULL
    const _Py_CODEUNIT *where; // in `frame`: the instruction that has the line
    int offset;                // in bytes, as sys.monitoring gives it
    int line;                  // used when there is no frame
    // The detail text is these three in a row, each of which may be NULL.
    const char *label; // a constant, unless `label_varies`
    const char *suffix;
    PyObject *subject;
    bool subject_is_key; // a str stands for itself, not for its type
    bool label_varies;
    long number;
} Hit;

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

// Fires the probe if it is attached.
static inline void
_PyVmtally_Fire(const Hit *hit, enum vmt_probe probe)
{
    if (VMTALLY_UNLIKELY(vmt_raised(probe))) {
        vmt_fire(hit, probe, hit->offset, hit->number);
    }
}

// Fires the probes of provider `python` that this event stands for.
extern void _PyVmtally_FireLegacy(const Hit *hit, int event);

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
