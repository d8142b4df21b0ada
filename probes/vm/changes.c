// Counts the changes that defeat optimizations: rare events, new classes, and
// instances that lose their inline values.
#include "Python.h"
#include "pycore_dict.h"
#include "pycore_object.h"

#include "vm/hits.h"
#include "vm/sync.h"

void
_PyVmtally_Rare(enum vmt_probe probe, PyObject *changed)
{
    PyThreadState *tstate = _PyThreadState_GET();
    _PyVmtally_CatchUp(tstate);
    bool counted = VMTALLY_COUNTING(tstate->interp) & VMT_WANT(RARE);
    if (!counted && !vmt_raised(probe)) {
        return;
    }
    Hit hit = _PyVmtally_HitHere(tstate);
    hit.subject = changed;
    hit.subject_is_key = true;
    if (counted) {
        _PyVmtally_Count(&hit, VMT_SLOT(probes) + probe);
    }
    vmt_hit_fire(&hit, probe);
}

void
_PyVmtally_NewClass(PyObject *name, const char *c_name)
{
    PyThreadState *tstate = _PyThreadState_GET();
    if (!VMTALLY_WATCHED(tstate, CLASSES, CLASS_CREATED)) {
        return;
    }
    Hit hit = _PyVmtally_HitHere(tstate);
    hit.subject = name;
    hit.subject_is_key = true;
    hit.label = c_name;
    hit.label_varies = true;
    if (VMTALLY_WANTED(tstate, CLASSES)) {
        _PyVmtally_Count(&hit, VMT_SLOT(class.created));
    }
    vmt_hit_fire(&hit, VMT_PROBE_CLASS_CREATED);
}

void
_PyVmtally_WillLoseValues(PyObject *object, PyObject *attribute)
{
    PyThreadState *tstate = _PyThreadState_GET();
    if (!VMTALLY_WATCHED(tstate, INSTANCES, LOST_INLINE_VALUES) ||
        !(Py_TYPE(object)->tp_flags & Py_TPFLAGS_INLINE_VALUES) ||
        !_PyObject_InlineValues(object)->valid) {
        return;
    }
    char buffer[256];
    struct vmt_text_buffer name = VMT_TEXT(buffer);
    vmt_host_add_str(&name, attribute);
    Hit hit = _PyVmtally_HitHere(tstate);
    hit.label = Py_TYPE(object)->tp_name;
    hit.suffix = vmt_text_end(&name);
    if (VMTALLY_WANTED(tstate, INSTANCES)) {
        _PyVmtally_Count(&hit, VMT_SLOT(instance.lost_inline_values));
    }
    vmt_hit_fire(&hit, VMT_PROBE_LOST_INLINE_VALUES);
}

// An attribute that does not fit is stored through the dict, which then grows.
void
_PyVmtally_AttributeOutgrewValues(PyObject *object, PyObject *attribute)
{
    _PyVmtally_WillLoseValues(object, attribute);
    VMTALLY_THREAD(_PyThreadState_GET())->lost_values =
        _PyObject_InlineValues(object);
}

void
_PyVmtally_DictOutgrewValues(PyDictValues *values)
{
    struct _vmtally_thread *thread = VMTALLY_THREAD(_PyThreadState_GET());
    if (thread->lost_values != values) {
        // The values follow the object's header.
        _PyVmtally_WillLoseValues((PyObject *)values - 1, &_Py_ID(__dict__));
    }
    thread->lost_values = NULL;
}
