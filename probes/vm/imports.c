// Counts import statements, and times loads as -X importtime does.
#include "Python.h"

#include "python/loads.h"
#include "vm/hits.h"

void
_PyVmtally_ImportStatement(PyThreadState *tstate, PyObject *name,
                           PyObject *level)
{
    static const char dots[] = "................";
    if (!VMTALLY_WANTED(tstate, IMPORTS)) {
        return;
    }
    char buffer[512];
    Hit hit = _PyVmtally_HitHere(tstate);
    if (VMTALLY_WANTED(tstate, BY_DETAIL)) {
        struct vmt_text_buffer text = VMT_TEXT(buffer);
        int overflow;
        long up = PyLong_Check(level)
                      ? PyLong_AsLongAndOverflow(level, &overflow)
                      : 0;
        vmt_text_add_bytes(&text, dots,
                           Py_MIN((size_t)Py_MAX(up, 0), sizeof(dots) - 1));
        vmt_host_add_str(&text, name);
        hit.label = vmt_text_end(&text);
        hit.label_varies = true;
    }
    _PyVmtally_Count(&hit, VMT_SLOT(import.statements));
}

struct _vmtally_load
_PyVmtally_BeginLoad(PyThreadState *tstate)
{
    if (!VMTALLY_WATCHED(tstate, IMPORTS, IMPORT_LOAD)) {
        return (struct _vmtally_load){0};
    }
    return (struct _vmtally_load){_PyVmtally_Now(),
                                  VMTALLY_THREAD(tstate)->loads_ns};
}

void
_PyVmtally_EndLoad(PyThreadState *tstate, struct _vmtally_load load,
                   PyObject *name)
{
    if (load.began == 0) {
        return;
    }
    _PyInterpreterFrame *frame = _PyThreadState_GetFrame(tstate);
    while (frame != NULL &&
           vmt_is_importlib(_PyFrame_GetCode(frame)->co_filename)) {
        frame = _PyFrame_GetFirstComplete(frame->previous);
    }
    Hit hit = frame ? _PyVmtally_HitAt(tstate, frame, frame->instr_ptr)
                    : _PyVmtally_HitHere(tstate);
    hit.subject = name;
    hit.subject_is_key = true;
    hit.number =
        (long)vmt_own_time(&VMTALLY_THREAD(tstate)->loads_ns,
                           load.loads_before, _PyVmtally_Now() - load.began);
    if (VMTALLY_WANTED(tstate, IMPORTS)) {
        _PyVmtally_Count(&hit, VMT_SLOT(import.loads));
        _PyVmtally_Add(&hit, VMT_SLOT(import.load_ns), hit.number);
    }
    vmt_hit_fire(&hit, VMT_PROBE_IMPORT_LOAD);
}
