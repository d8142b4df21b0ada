#include "agent/abi.h"

#include "runtime/host.h"

#include <vmtally/wakeup.h>

#define SMALL_HEADER 16

size_t abi_header_shortfall;

/* `type` is its own type. A larger header is a free-threaded build's, or has --with-trace-refs. */
bool abi_check(void)
{
    const void *const *words = (const void *)&PyType_Type;

    abi_header_shortfall = words[1] == &PyType_Type ? sizeof(PyObject) - SMALL_HEADER : 0;
    if (Py_IS_TYPE(&PyType_Type, &PyType_Type) &&
        vmt_agent_fits((__u32)Py_Version, abi_is_free_threaded()))
        return true;
    PyErr_SetString(PyExc_ImportError, "this Python " VMT_AGENT_UNFIT);
    return false;
}

PyObject *abi_define_module(PyModuleDef *definition)
{
    char *start = (char *)definition + abi_header_shortfall;

    /* None's reference count is that of a static object. */
    if (!definition->ob_base.ob_type)
        memcpy(start, Py_None, sizeof(definition->ob_base.counts) - abi_header_shortfall);
    for (PyModuleDef_Slot *slot = definition->m_slots; slot->slot; slot++) {
        if (slot->slot == Py_mod_gil && abi_minor() == 12)
            slot->slot = 0;
    }
    return PyModuleDef_Init((PyModuleDef *)start);
}

/* The address of a symbol could be that of a stub or a copy in the program. */
const void *vmt_host_cpython(void)
{
    return VMT_AS(PyTypeObject, &PyType_Type)->tp_name;
}
