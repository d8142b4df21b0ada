/* The module `nothing`: the cheapest callback, and the cheapest hooks on CPython's allocators, that
 * there can be. */
#include <Python.h>

static PyMemAllocatorEx below; /* both of its domains have the same */

static void *pass_malloc(void *context, size_t size)
{
    return below.malloc(context, size);
}

static void *pass_calloc(void *context, size_t count, size_t size)
{
    return below.calloc(context, count, size);
}

static void *pass_realloc(void *context, void *old, size_t size)
{
    return below.realloc(context, old, size);
}

static PyObject *hook_allocators(PyObject *module, PyObject *unused)
{
    PyMemAllocatorEx hooks;

    (void)module, (void)unused;
    PyMem_GetAllocator(PYMEM_DOMAIN_OBJ, &below);
    hooks = (PyMemAllocatorEx){below.ctx, pass_malloc, pass_calloc, pass_realloc, below.free};
    PyMem_SetAllocator(PYMEM_DOMAIN_OBJ, &hooks);
    PyMem_SetAllocator(PYMEM_DOMAIN_MEM, &hooks);
    Py_RETURN_NONE;
}

static PyObject *nothing(PyObject *module, PyObject *const *arguments, Py_ssize_t count)
{
    (void)module, (void)arguments, (void)count;
    Py_RETURN_NONE;
}

PyMODINIT_FUNC PyInit_nothing(void)
{
    static PyMethodDef functions[] = {
        {"nothing", (PyCFunction)(void (*)(void))nothing, METH_FASTCALL, NULL},
        {"hook_allocators", hook_allocators, METH_NOARGS, NULL},
        {0}};
    static PyModuleDef module = {PyModuleDef_HEAD_INIT, .m_name = "nothing",
                                 .m_methods = functions};

    return PyModule_Create(&module);
}
