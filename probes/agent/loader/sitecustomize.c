/* The `sitecustomize` that a CPython which can take the agent finds first, once encodings.py has
 * moved the agent's folder to the front. It loads the agent, takes the folder off sys.path, and
 * gives way to the program's own sitecustomize.
 *
 * It is in C so that no code of ours is counted. It is apart from the agent, which must stay out of
 * the patched VM. */
#include "agent/abi.h"

#define NAME "sitecustomize"

static void discard(PyObject *result)
{
    Py_XDECREF(result);
    PyErr_Clear();
}

static bool is_patched(void)
{
    for (const struct _inittab *builtin = PyImport_Inittab; builtin->name; builtin++) {
        if (strcmp(builtin->name, "vmtally") == 0)
            return true;
    }
    return false;
}

static void hide_folder(PyObject *module)
{
    PyObject *file = PyDict_GetItemString(PyModule_GetDict(module), "__file__");
    PyObject *parts = file ? PyObject_CallMethod(file, "rpartition", "s", "/") : NULL;
    PyObject *path = PySys_GetObject("path"), *finders = PySys_GetObject("path_importer_cache");

    if (parts && path && finders) {
        discard(PyObject_CallMethod(path, "remove", "O", PyTuple_GetItem(parts, 0)));
        discard(PyObject_CallMethod(finders, "pop", "O", PyTuple_GetItem(parts, 0)));
    }
    discard(parts);
}

/* A first look, which spares other programs an import. The name comes before the arguments. */
static bool may_be_pytest(void)
{
    PyObject *all = PySys_GetObject("orig_argv"), *own = PySys_GetObject("argv");
    PyObject *name = all && own ? PySequence_GetItem(all, -PySequence_Size(own)) : NULL;
    PyObject *fits =
        name ? PyObject_CallMethod(name, "endswith", "((sss))", "pytest", "py.test", "pytest-3")
             : NULL;
    bool may_be = fits && PyLong_AsLong(fits) == 1;

    discard(fits);
    discard(name);
    return may_be;
}

/* Whatever the second import leaves in sys.modules, or raises, is the outcome of the first. */
static int import_next(PyObject *module)
{
    Py_ssize_t entries;
    PyObject *next;

    if (!is_patched())
        discard(PyImport_ImportModule("vmtally"));
    if (may_be_pytest())
        discard(PyImport_ImportModule("_vmtally_pytest"));
    entries = PySequence_Size(PySys_GetObject("path"));
    hide_folder(module);
    if (PySequence_Size(PySys_GetObject("path")) == entries)
        return 0; /* it would find us again */
    if (PyDict_DelItemString(PyImport_GetModuleDict(), NAME) < 0)
        return -1;
    next = PyImport_ImportModule(NAME);
    Py_XDECREF(next);
    return next ? 0 : -1;
}

static PyModuleDef_Slot slots[] = {
    {Py_mod_exec, import_next},
    {Py_mod_multiple_interpreters, Py_MOD_PER_INTERPRETER_GIL_SUPPORTED},
    {Py_mod_gil, Py_MOD_GIL_NOT_USED},
    {0},
};

static PyModuleDef definition = {.m_name = NAME, .m_slots = slots};

PyMODINIT_FUNC PyInit_sitecustomize(void);

/* A pre-release gets here too. The agent refuses it, and it still needs its own sitecustomize. */
PyMODINIT_FUNC PyInit_sitecustomize(void)
{
    if (!abi_check())
        PyErr_Clear();
    return abi_define_module(&definition);
}
