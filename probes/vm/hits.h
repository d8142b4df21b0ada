// One occurrence of something, on its way to a counter, a row or a probe.
#ifndef VMTALLY_VM_HITS_H
#define VMTALLY_VM_HITS_H

#include "pycore_frame.h"
#include "pycore_interp.h"

#include "probes.h"
#include "text.h"

#define EVENTS_OF_FUNCTION_ENTRY \
    (VMT_WANT(PY_START) | VMT_WANT(PY_RESUME) | VMT_WANT(PY_THROW))
#define EVENTS_OF_FUNCTION_RETURN \
    (VMT_WANT(PY_RETURN) | VMT_WANT(PY_YIELD) | VMT_WANT(PY_UNWIND))

typedef struct {
    PyThreadState *tstate;
    _PyInterpreterFrame *frame; // NULL if an extension fired it
    PyObject *code;             // a code object, anything like one, or NULL
    const _Py_CODEUNIT *where; // in `frame`: the instruction that has the line
    int offset;                // in bytes, as sys.monitoring gives it
    int line;                  // used when there is no frame
    // The detail text is these three in a row, each of which may be NULL.
    const char *label;
    const char *suffix;
    PyObject *subject;
    bool subject_is_key; // a str stands for itself, not for its type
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

extern int _PyVmtally_HitLine(const Hit *hit);
extern const char *_PyVmtally_HitFile(const Hit *hit, Text text);
extern const char *_PyVmtally_HitFunction(const Hit *hit, Text text);
extern const char *_PyVmtally_HitDetail(const Hit *hit, Text text);

extern void _PyVmtally_FireHit(const Hit *hit, enum vmt_probe probe);

// Fires the probe if it is attached.
static inline void
_PyVmtally_Fire(const Hit *hit, enum vmt_probe probe)
{
    if (VMTALLY_UNLIKELY(_PyVmtally_Raised(probe))) {
        _PyVmtally_FireHit(hit, probe);
    }
}

// Fires the probes of provider `python` that this event stands for.
extern void _PyVmtally_FireLegacy(const Hit *hit, int event);

extern void _PyVmtally_CountSite(const Hit *hit, uint32_t slot);
extern void _PyVmtally_ForgetSites(PyInterpreterState *interp);

// Adds one to a slot, and to the hit's row if rows are wanted.
static inline void
_PyVmtally_Count(const Hit *hit, uint32_t slot)
{
    ((__u64 *)VMTALLY_THREAD(hit->tstate)->counts)[slot]++;
    if (hit->tstate->interp->vmtally.counting & VMT_WANTS_ROWS) {
        _PyVmtally_CountSite(hit, slot);
    }
}

#endif
