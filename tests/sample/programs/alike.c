/* Prints each constant of the unwinder's that differs from the headers of the CPython at hand. */
#include <Python.h>
#include <stddef.h>

#include "pycore_frame.h"
#if PY_MINOR_VERSION >= 14
#include "pycore_interpframe_structs.h"
#endif

#include "unwind/constants.h"

#define SAME(a, b) ((size_t)(a) == (size_t)(b) || printf("%s is not %s\n", #a, #b))

int main(void)
{
    PyThreadState bound = {._status.bound = 1}, unbound = {._status.unbound = 1},
                  active = {._status.active = 1};

    SAME(*(unsigned char *)&bound._status, THREAD_IS_BOUND);
    SAME(*(unsigned char *)&unbound._status, THREAD_IS_UNBOUND);
    SAME(*(unsigned char *)&active._status, THREAD_IS_ACTIVE);
    SAME(offsetof(PyThreadState, native_thread_id) - offsetof(PyThreadState, thread_id),
         THREAD_ID_BEFORE_NATIVE_ID);
    SAME(sizeof(PyCompactUnicodeObject) - sizeof(PyASCIIObject), STRING_COMPACT_EXTRA);
    SAME(Py_TPFLAGS_BYTES_SUBCLASS, TYPE_IS_BYTES);
    SAME(Py_TPFLAGS_UNICODE_SUBCLASS, TYPE_IS_STRING);
    SAME(FRAME_OWNED_BY_FRAME_OBJECT + 1, FRAME_FIRST_C_OWNER);
    return 0;
}
