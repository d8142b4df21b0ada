// The module `vmtally`. Its type stub is probes/python/vmtally.pyi.
#include "Python.h"

#include "vmtally/array.h"
#include "vmtally/selection.h"

#include "runtime/consumer.h"
#include "python/host.h"
#include "python/region.h"
#include "python/startup.h"

typedef struct {
    struct vmt_consumer consumer;
    struct vmt_selection *selection; // NULL until start()
    PyObject *earlier; // dict: what was counted under other selections
    pid_t earlier_pid; // a forked child starts from zero
} State;

typedef struct {
    const struct vmt_selection *selection;
    PyObject *counts;
} Adding;

static int
add_counter(const struct vmt_counter *counter, void *context)
{
    const Adding *adding = context;
    if (!vmt_selection_has(adding->selection, counter->name)) {
        return 0;
    }
    PyObject *before;
    if (PyDict_GetItemStringRef(adding->counts, counter->name, &before) < 0) {
        return -1;
    }
    PyObject *sum = PyLong_FromUnsignedLongLong(
        counter->value + (before ? PyLong_AsUnsignedLongLong(before) : 0));
    int result =
        sum ? PyDict_SetItemString(adding->counts, counter->name, sum) : -1;
    Py_XDECREF(before);
    Py_XDECREF(sum);
    return result;
}

static int
add_counts(PyObject *counts, State *state, bool take)
{
    if (state->selection == NULL) {
        return 0;
    }
    struct vmt_totals *totals = vmt_consumer_read(&state->consumer, take);
    if (totals == NULL) {
        PyErr_NoMemory();
        return -1;
    }
    Adding adding = {state->selection, counts};
    int result = vmt_consumer_visit(&state->consumer, totals, VMT_EVENT_ZEROS,
                                    add_counter, &adding);
    free(totals);
    return result;
}

static PyObject *
earlier_counts(State *state)
{
    if (state->earlier_pid != getpid()) {
        state->earlier_pid = getpid();
        PyDict_Clear(state->earlier);
    }
    return state->earlier;
}

static PyObject *
vmtally_start(PyObject *module, PyObject *args)
{
    State *state = PyModule_GetState(module);
    const char *set = VMT_DEFAULT_SET;
    char error[512];
    struct vmt_selection *selection;
    if (!PyArg_ParseTuple(args, "|s:start", &set)) {
        return NULL;
    }
    int err = vmt_selection_parse(&vmt_builtin_layout, set, &selection, error,
                                  sizeof(error));
    if (err < 0) {
        PyErr_SetString(err == -ENOMEM ? PyExc_MemoryError : PyExc_ValueError,
                        error);
        return NULL;
    }
    vmt_consumer_stop(&state->consumer);
    if (add_counts(earlier_counts(state), state, true) < 0) {
        vmt_selection_free(selection);
        return NULL;
    }
    vmt_selection_free(state->selection);
    state->selection = selection;
    vmt_consumer_start(&state->consumer,
                       vmt_selection_wants(selection, &vmt_builtin_layout));
    Py_RETURN_NONE;
}

static PyObject *
vmtally_stop(PyObject *module, PyObject *unused)
{
    State *state = PyModule_GetState(module);
    vmt_consumer_stop(&state->consumer);
    Py_RETURN_NONE;
}

static PyObject *
vmtally_clear(PyObject *module, PyObject *unused)
{
    State *state = PyModule_GetState(module);
    PyDict_Clear(state->earlier);
    vmt_consumer_clear(&state->consumer);
    Py_RETURN_NONE;
}

static PyObject *
vmtally_counts(PyObject *module, PyObject *unused)
{
    State *state = PyModule_GetState(module);
    PyObject *counts = PyDict_Copy(earlier_counts(state));
    if (counts != NULL && add_counts(counts, state, false) < 0) {
        Py_CLEAR(counts);
    }
    return counts;
}

static PyObject *
vmtally_is_exact(PyObject *module, PyObject *unused)
{
    State *state = PyModule_GetState(module);
    return PyBool_FromLong(!vmt_consumer_has_lost_counts(&state->consumer));
}

static PyObject *
vmtally_regions_are_counted(PyObject *module, PyObject *unused)
{
    const struct vmt_interpreter *interpreter = vmt_host_interpreter();
    return PyBool_FromLong(interpreter != NULL &&
                           VMT_WANTED(&interpreter->counting, REGIONS));
}

static PyObject *
vmtally_gc_is_counted(PyObject *module, PyObject *unused)
{
    const struct vmt_interpreter *interpreter = vmt_host_interpreter();
    return PyBool_FromLong(interpreter != NULL &&
                           VMT_WANTED(&interpreter->counting, GC));
}

static PyObject *
vmtally_regions_are_watched(PyObject *module, PyObject *unused)
{
    const struct vmt_interpreter *interpreter = vmt_host_interpreter();
    return PyBool_FromLong(
        interpreter != NULL &&
        (VMT_WANTED(&interpreter->counting, REGIONS) ||
         VMT_WANTED(&interpreter->counting, REGION_COUNTS) ||
         VMT_WANTED(&interpreter->counting, REGION_NAMES)));
}

static int
add_middleware(PyObject *module)
{
    static const char source[] =
#include "middleware.py.h"
        ;
    static const char *const names[] = {"WSGIMiddleware", "ASGIMiddleware"};
    PyObject *code =
        Py_CompileStringExFlags(source, "<vmtally>", Py_file_input, NULL, -1);
    PyObject *inner =
        code ? PyImport_ExecCodeModule("_vmtally_middleware", code) : NULL;
    int result = inner ? 0 : -1;
    for (size_t i = 0; result == 0 && i < ARRAY_LENGTH(names); i++) {
        result = PyModule_Add(module, names[i],
                              PyObject_GetAttrString(inner, names[i]));
    }
    Py_XDECREF(inner);
    Py_XDECREF(code);
    return result;
}

static bool
is_named(PyObject *name, const char *text)
{
    return PyUnicode_Check(name) &&
           PyUnicode_CompareWithASCIIString(name, text) == 0;
}

// These run Python code, so they wait until they are asked for.
static PyObject *
vmtally_getattr(PyObject *module, PyObject *name)
{
    if (is_named(name, "opname")) {
        return vmt_host_opcode_names();
    }
    if (is_named(name, "WSGIMiddleware") || is_named(name, "ASGIMiddleware")) {
        return add_middleware(module) < 0
                   ? NULL
                   : PyObject_GenericGetAttr(module, name);
    }
    return PyErr_Format(PyExc_AttributeError,
                        "module 'vmtally' has no attribute %R", name);
}

static int
module_exec(PyObject *module)
{
    State *state = PyModule_GetState(module);
    if ((state->earlier = PyDict_New()) == NULL ||
        PyModule_Add(module, "region", PyType_FromSpec(&vmt_region_spec)) <
            0) {
        return -1;
    }
    return vmt_host_finish_module(module);
}

static void
module_free(void *module)
{
    State *state = PyModule_GetState(module);
    vmt_consumer_free(&state->consumer);
    vmt_selection_free(state->selection);
    Py_CLEAR(state->earlier);
}

#define LOCKED(name)                                                 \
    static PyObject *name##_locked(PyObject *module, PyObject *args) \
    {                                                                \
        vmt_host_lock();                                             \
        PyObject *result = vmtally_##name(module, args);             \
        vmt_host_unlock();                                           \
        return result;                                               \
    }
LOCKED(start)
LOCKED(stop)
LOCKED(clear)
LOCKED(counts)

static PyMethodDef module_methods[] = {
    {"start", start_locked, METH_VARARGS,
     PyDoc_STR("start($module, set='" VMT_DEFAULT_SET "', /)\n--\n\n"
               "Count this set from now on, adding to the counts so far.")},
    {"stop", stop_locked, METH_NOARGS,
     PyDoc_STR("stop($module, /)\n--\n\nStop counting. The counts stay.")},
    {"clear", clear_locked, METH_NOARGS,
     PyDoc_STR("clear($module, /)\n--\n\nSet the counts to zero.")},
    {"counts", counts_locked, METH_NOARGS,
     PyDoc_STR("counts($module, /)\n--\n\n"
               "Return the counts so far as a dict by counter name.")},
    {"is_exact", vmtally_is_exact, METH_NOARGS,
     PyDoc_STR("is_exact($module, /)\n--\n\n"
               "Return False if counts were lost for lack of memory.")},
    {"regions_are_counted", vmtally_regions_are_counted, METH_NOARGS,
     PyDoc_STR("regions_are_counted($module, /)\n--\n\n"
               "Return True if a collector is counting by region now.")},
    {"gc_is_counted", vmtally_gc_is_counted, METH_NOARGS,
     PyDoc_STR("gc_is_counted($module, /)\n--\n\n"
               "Return True if garbage collections are being counted now.")},
    {"_regions_are_watched", vmtally_regions_are_watched, METH_NOARGS},
    {"__getattr__", vmtally_getattr, METH_O},
    {NULL},
};

static PyModuleDef_Slot module_slots[] = {
    {Py_mod_exec, module_exec},
    {Py_mod_multiple_interpreters, Py_MOD_PER_INTERPRETER_GIL_SUPPORTED},
    {Py_mod_gil, Py_MOD_GIL_NOT_USED},
    {0},
};

PyModuleDef vmt_module_definition = {
    PyModuleDef_HEAD_INIT,
    .m_name = "vmtally",
    // Without that word, pytest warns that the agent was loaded before it.
    .m_doc = PyDoc_STR("Count what this process's interpreters do.\n\n"
                       "PYTEST_DONT_REWRITE"),
    .m_size = sizeof(State),
    .m_methods = module_methods,
    .m_slots = module_slots,
    .m_free = module_free,
};
