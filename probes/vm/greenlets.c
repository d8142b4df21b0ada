// CPython instruments the code on each thread's stack at once, and other code
// when it next starts or resumes. A greenlet that waits inside a loop does
// neither. Nothing lists greenlets, so we look for them among the objects that
// the garbage collector tracks, in programs that have imported the module.
#include "Python.h"
#include "pycore_frame.h"
#include "pycore_interp.h"
#include "pycore_moduleobject.h"

#include "vm/greenlets.h"

// Unlike PyDict_GetItemString(), this allocates nothing and runs no code.
static PyObject *
find_item(PyObject *dict, const char *name)
{
    PyObject *key, *value;
    for (Py_ssize_t at = 0; PyDict_Next(dict, &at, &key, &value);) {
        if (PyUnicode_Check(key) && _PyUnicode_EqualToASCIIString(key, name)) {
            return value;
        }
    }
    return NULL;
}

static PyTypeObject *
find_type(PyInterpreterState *interp)
{
    PyObject *modules = interp->imports.modules;
    PyObject *module =
        modules ? find_item(modules, "greenlet._greenlet") : NULL;
    PyObject *dict =
        module && PyModule_Check(module) ? _PyModule_GetDict(module) : NULL;
    PyObject *type = dict ? find_item(dict, "greenlet") : NULL;
    return type && PyType_Check(type) ? (PyTypeObject *)type : NULL;
}

static const PyGetSetDef *
find_gr_frame(const PyTypeObject *type)
{
    for (const PyGetSetDef *def = type->tp_getset; def && def->name; def++) {
        if (strcmp(def->name, "gr_frame") == 0) {
            return def;
        }
    }
    return NULL;
}

// greenlet keeps these frames linked, so that `gr_frame.f_back` works.
static int
instrument_greenlet(PyInterpreterState *interp, PyObject *greenlet,
                    const PyGetSetDef *gr_frame)
{
    PyObject *top = gr_frame->get(greenlet, gr_frame->closure);
    if (top == NULL) {
        return -1;
    }
    _PyInterpreterFrame *frame =
        PyFrame_Check(top) ? ((PyFrameObject *)top)->f_frame : NULL;
    int result = 0;
    for (; result == 0 && (frame = _PyFrame_GetFirstComplete(frame)) != NULL;
         frame = frame->previous) {
        result = _Py_Instrument(_PyFrame_GetCode(frame), interp);
    }
    Py_DECREF(top);
    return result;
}

// PyUnstable_GC_VisitObjects() would write to every object's reference count,
// which a forked worker pays for with a copy of its parent's heap.
int
_PyVmtally_InstrumentGreenlets(PyInterpreterState *interp)
{
    PyTypeObject *type = find_type(interp);
    const PyGetSetDef *gr_frame = type ? find_gr_frame(type) : NULL;
    for (int i = 0; gr_frame != NULL && i <= NUM_GENERATIONS; i++) {
        PyGC_Head *head = i < NUM_GENERATIONS
                              ? &interp->gc.generations[i].head
                              : &interp->gc.permanent_generation.head;
        for (PyGC_Head *gc = _PyGCHead_NEXT(head); gc != head;
             gc = _PyGCHead_NEXT(gc)) {
            PyObject *object = _Py_FROM_GC(gc);
            if (Py_REFCNT(object) > 0 && PyObject_TypeCheck(object, type) &&
                instrument_greenlet(interp, object, gr_frame) < 0) {
                return -1;
            }
        }
    }
    return 0;
}
