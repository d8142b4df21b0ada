/* The module `nothing`, whose function of that name is the cheapest callback that there can be. */
#define Py_LIMITED_API 0x030c0000
#include <Python.h>

static PyObject *nothing(PyObject *module, PyObject *const *arguments, Py_ssize_t count)
{
    (void)module, (void)arguments, (void)count;
    Py_RETURN_NONE;
}

PyMODINIT_FUNC PyInit_nothing(void)
{
    static PyMethodDef functions[] = {
        {"nothing", (PyCFunction)(void (*)(void))nothing, METH_FASTCALL, NULL}, {0}};
    static PyModuleDef module = {PyModuleDef_HEAD_INIT, .m_name = "nothing",
                                 .m_methods = functions};

    return PyModule_Create(&module);
}
