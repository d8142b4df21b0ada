/* Which CPython we have been loaded into. */
#ifndef AGENT_ABI_H
#define AGENT_ABI_H

#include "Python.h"
#include "runtime/system.h"

/* It begins with _Py_DebugOffsets from 3.13. */
extern const uint64_t _PyRuntime[] __attribute__((visibility("default")));

/* Call it before anything else. False, with an ImportError, for a version that is untested. */
bool abi_check(void);

/* PyModuleDef_Init() for a definition of ours, whose last slot must be Py_mod_gil. */
PyObject *abi_define_module(PyModuleDef *definition);

static inline unsigned abi_minor(void)
{
    return Py_Version >> 16 & 0xff;
}

static inline bool abi_is_free_threaded(void)
{
    return abi_header_shortfall == 0;
}

#endif
