// What both hosts need to time the loading of modules.
#ifndef VMTALLY_PYTHON_LOADS_H
#define VMTALLY_PYTHON_LOADS_H

#include "python/host.h"

// A load belongs to the nearest frame that is not the import system's own.
static inline bool
vmt_is_importlib(PyObject *file)
{
    static const char name[] = "<frozen importlib._bootstrap>";
    // A str has its length where other objects have their size.
    return VMT_AS(PyVarObject, file)->ob_size == sizeof(name) - 1 &&
           PyUnicode_CompareWithASCIIString(file, name) == 0;
}

// A load's time without the loads inside it. `all` is the thread's sum of such
// times, and `before` what that was when this load began.
static inline int64_t
vmt_own_time(int64_t *all, int64_t before, int64_t elapsed)
{
    int64_t own = elapsed - (*all - before);
    own = own > 0 ? own : 0;
    *all += own;
    return own;
}

#endif
