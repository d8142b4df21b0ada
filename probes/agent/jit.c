#include "agent/jit.h"

#include <dlfcn.h>

#include "agent/abi.h"

static bool is_enabled(void)
{
    PyObject *jit = PySys_GetObject("_jit"), *answer = NULL;
    /* 3.13 has this if it is built with the JIT, and no function in `sys`. */
    PyObject *(*get_optimizer)(void) = dlsym(RTLD_DEFAULT, "_Py_GetOptimizer");
    bool is;

    if (jit)
        answer = PyObject_CallMethod(jit, "is_enabled", NULL);
    else if (get_optimizer)
        answer = get_optimizer();
    is = answer && answer != PyBool_FromLong(false);
    Py_XDECREF(answer);
    PyErr_Clear();
    return is;
}

/* It compiles loops, and from 3.15 also what follows the start or resumption of a function. */
uint32_t jit_events(const struct interp *interp)
{
    const struct vmt_wants *counting = &interp->shared.counting;
    bool needs_place =
        (VMT_WANTED(counting, ALLOCS) && vmt_wants_mask(counting) & VMT_WANTS_ROWS) ||
        interp->shared.seen[VMT_PROBE_ALLOC_OBJECT];

    if (!needs_place || !is_enabled())
        return 0;
    return VMT_WANT(JUMP) | (abi_minor() >= 15 ? VMT_WANT(PY_START) | VMT_WANT(PY_RESUME) : 0);
}
