// The name that `threading` has for a thread. Objects are read directly, since
// an attribute lookup could run Python code, and would count as the program's.
#include "Python.h"
#include "pycore_dict.h"
#include "pycore_object.h"
#include "pycore_pystate.h"
#include "pycore_runtime.h"

#include "vm/hits.h"

static bool
is_named(PyObject *key, const char *name)
{
    return PyUnicode_Check(key) && _PyUnicode_EqualToASCIIString(key, name);
}

// These two return a borrowed reference or NULL.
static PyObject *
item_of(PyObject *dict, const char *name)
{
    PyObject *key, *value;
    for (Py_ssize_t at = 0; PyDict_Next(dict, &at, &key, &value);) {
        if (is_named(key, name)) {
            return value;
        }
    }
    return NULL;
}

static PyObject *
attribute_of(PyObject *object, const char *name)
{
    PyTypeObject *type = Py_TYPE(object);
    if (!(type->tp_flags & Py_TPFLAGS_MANAGED_DICT)) {
        return NULL;
    }
    if (!(type->tp_flags & Py_TPFLAGS_INLINE_VALUES) ||
        !_PyObject_InlineValues(object)->valid) {
        PyObject *dict = (PyObject *)_PyObject_GetManagedDict(object);
        return dict != NULL ? item_of(dict, name) : NULL;
    }
    PyDictKeysObject *keys = ((PyHeapTypeObject *)type)->ht_cached_keys;
    const PyDictValues *values = _PyObject_InlineValues(object);
    for (Py_ssize_t i = 0; i < keys->dk_nentries && i < values->capacity;
         i++) {
        if (is_named(DK_UNICODE_ENTRIES(keys)[i].me_key, name)) {
            return values->values[i];
        }
    }
    return NULL;
}

// A thread that `threading` has started has its object in its outermost frame.
static PyObject *
started_thread(PyThreadState *tstate)
{
    _PyInterpreterFrame *outermost = NULL;
    for (_PyInterpreterFrame *frame = tstate->current_frame;
         (frame = _PyFrame_GetFirstComplete(frame)) != NULL;
         frame = frame->previous) {
        outermost = frame;
    }
    PyCodeObject *code = outermost ? _PyFrame_GetCode(outermost) : NULL;
    if (code == NULL || code->co_argcount != 1 ||
        !is_named(code->co_qualname, "Thread._bootstrap")) {
        return NULL;
    }
    return outermost->localsplus[0];
}

static PyObject *
main_thread(PyInterpreterState *interp)
{
    PyObject *modules = interp->imports.modules;
    // With other keys, a lookup could call their __eq__().
    if (modules == NULL || !PyDict_Check(modules) ||
        !DK_IS_UNICODE(((PyDictObject *)modules)->ma_keys)) {
        return NULL;
    }
    // This needs no thread state, and a thread that is taking the GIL has
    // none.
    PyObject *key = &_Py_ID(threading), *module = NULL;
    _Py_dict_lookup((PyDictObject *)modules, key, PyUnicode_Type.tp_hash(key),
                    &module);
    PyObject *globals =
        module && PyModule_Check(module) ? PyModule_GetDict(module) : NULL;
    return globals != NULL ? item_of(globals, "_main_thread") : NULL;
}

void
vmt_host_add_thread_name(const Hit *hit, struct vmt_text_buffer *text)
{
    PyThreadState *tstate = hit->tstate;
    if (hit->is_sample && (tstate == NULL || tstate != _PyThreadState_GET())) {
        return;
    }
    bool is_main = _Py_IsMainThread() && _Py_IsMainInterpreter(tstate->interp);
    if (_PyInterpreterState_GetFinalizing(tstate->interp) != NULL) {
        return;
    }
    PyObject *thread =
        is_main ? main_thread(tstate->interp) : started_thread(tstate);
    PyObject *name = thread != NULL ? attribute_of(thread, "_name") : NULL;
    if (name != NULL && PyUnicode_Check(name)) {
        vmt_host_add_str(text, name);
    }
    else if (is_main) {
        vmt_text_add(text, "MainThread");
    }
}
