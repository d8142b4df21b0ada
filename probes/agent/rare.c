#include "agent/watch.h"

#include "agent/hits.h"
#include "agent/poll.h"

/* CPython's own builtins watcher is off by the time that finalization resets the builtins. */
static void report(enum vmt_probe probe, PyObject *changed)
{
    struct interp *interp = interp_here();
    struct vmt_hit hit;

    if (!interp || (probe == VMT_PROBE_BUILTIN_DICT && _Py_IsInterpreterFinalizing(interp->python)))
        return;
    hit = hit_here(interp);
    hit.subject = changed;
    hit.subject_is_key = true;
    hit_report(&hit, probe, VMT_WANTED(&interp->shared.counting, RARE));
    poll_semaphores(interp);
}

/* 3.15 also tells of a new __qualname__, which the counter has never included. */
static int on_function(unsigned event, PyFunctionObject *function, PyObject *value)
{
    (void)value;
    if (__builtin_expect(event >= PyFunction_EVENT_MODIFY_CODE, 0) &&
        event <= PyFunction_EVENT_MODIFY_KWDEFAULTS)
        report(VMT_PROBE_FUNC_MODIFICATION, (PyObject *)function);
    return 0;
}

static int on_builtins(unsigned event, PyObject *dict, PyObject *key, PyObject *value)
{
    (void)event, (void)dict, (void)value;
    report(VMT_PROBE_BUILTIN_DICT, key);
    return 0;
}

/* Each interpreter has its own descriptor, and they all point at CPython's one definition. We point
 * them at a copy with another setter. An audit hook would count failed assignments and could not be
 * removed, and a type watcher merges changes. */
static PyGetSetDef *originals[SETTER_COUNT], copies[SETTER_COUNT];

static int set_class(PyObject *object, PyObject *value, void *closure)
{
    int result = originals[SETTER_CLASS]->set(object, value, closure);

    if (result == 0)
        report(VMT_PROBE_SET_CLASS, value);
    return result;
}

static int set_bases(PyObject *type, PyObject *value, void *closure)
{
    int result = originals[SETTER_BASES]->set(type, value, closure);

    if (result == 0)
        report(VMT_PROBE_SET_BASES, type);
    return result;
}

static const struct {
    PyTypeObject *type;
    const char *name;
    setter set;
} setters[SETTER_COUNT] = {
    [SETTER_CLASS] = {&PyBaseObject_Type, "__class__", set_class},
    [SETTER_BASES] = {&PyType_Type, "__bases__", set_bases},
};

static bool wrap_setter(struct interp *interp, enum setter which)
{
    PyObject *dict = PyType_GetDict(setters[which].type);
    PyObject *descriptor = dict ? PyDict_GetItemString(dict, setters[which].name) : NULL;
    PyGetSetDef **definition;

    Py_XDECREF(dict);
    if (!descriptor || !Py_IS_TYPE(descriptor, &PyGetSetDescr_Type))
        return false;
    definition = &VMT_AS(PyGetSetDescrObject, descriptor)->d_getset;
    if (!originals[which]) {
        originals[which] = *definition;
        copies[which] = **definition;
        copies[which].set = setters[which].set;
    }
    if (*definition != originals[which])
        return false;
    VMT_PUBLISH(*definition, &copies[which]);
    interp->rare.descriptors[which] = Py_NewRef(descriptor);
    return true;
}

static void restore_setter(struct interp *interp, enum setter which)
{
    PyObject *descriptor = interp->rare.descriptors[which];

    if (descriptor && VMT_AS(PyGetSetDescrObject, descriptor)->d_getset == &copies[which])
        VMT_PUBLISH(VMT_AS(PyGetSetDescrObject, descriptor)->d_getset, originals[which]);
    Py_CLEAR(interp->rare.descriptors[which]);
}

/* CPython does not guard its tables of watchers against other threads. */
static bool add_watchers(struct interp *interp)
{
    PyObject *builtins = interp_loaded_module("builtins");

    interp_stop_threads(interp);
    if (interp->rare.function_watcher == NO_ID)
        interp->rare.function_watcher = PyFunction_AddWatcher(on_function);
    if (interp->rare.dict_watcher == NO_ID)
        interp->rare.dict_watcher = PyDict_AddWatcher(on_builtins);
    interp_resume_threads(interp);
    PyErr_Clear();
    if (builtins && !interp->rare.builtins && interp->rare.dict_watcher != NO_ID &&
        PyDict_Watch(interp->rare.dict_watcher, PyModule_GetDict(builtins)) == 0)
        interp->rare.builtins = Py_NewRef(PyModule_GetDict(builtins));
    return interp->rare.builtins && interp->rare.function_watcher != NO_ID;
}

static void clear_watchers(struct interp *interp)
{
    if (interp->rare.builtins)
        PyDict_Unwatch(interp->rare.dict_watcher, interp->rare.builtins);
    Py_CLEAR(interp->rare.builtins);
    if (interp->rare.function_watcher == NO_ID && interp->rare.dict_watcher == NO_ID)
        return;
    interp_stop_threads(interp);
    if (interp->rare.function_watcher != NO_ID)
        PyFunction_ClearWatcher(interp->rare.function_watcher);
    if (interp->rare.dict_watcher != NO_ID)
        PyDict_ClearWatcher(interp->rare.dict_watcher);
    interp_resume_threads(interp);
    interp->rare.function_watcher = interp->rare.dict_watcher = NO_ID;
}

bool rare_watch(struct interp *interp, bool on)
{
    bool whole = true;

    for (enum setter which = 0; which < SETTER_COUNT; which++) {
        if (!on)
            restore_setter(interp, which);
        else if (!interp->rare.descriptors[which])
            whole &= wrap_setter(interp, which);
    }
    if (on)
        whole &= add_watchers(interp);
    else
        clear_watchers(interp);
    PyErr_Clear();
    return whole;
}
