/* Prints each constant of the unwinder's that differs from the headers of the CPython at hand. */
#include <Python.h>
#include <stddef.h>

#include "pycore_dict.h"
#include "pycore_frame.h"
#include "pycore_gil.h"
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
    SAME(CO_COROUTINE | CO_ASYNC_GENERATOR, CODE_IS_ASYNC);
    SAME(sizeof(struct _gil_runtime_state) <= GIL_BYTES, 1);
    SAME(offsetof(struct _gil_runtime_state, last_holder), GIL_HOLDER(sizeof(PyObject) > 16));
    SAME(offsetof(PyDictKeysObject, dk_log2_index_bytes), KEYS_INDEX_BITS);
    SAME(offsetof(PyDictKeysObject, dk_kind), KEYS_KIND);
    SAME(offsetof(PyDictKeysObject, dk_nentries), KEYS_COUNT);
    SAME(offsetof(PyDictKeysObject, dk_indices), KEYS_INDEX);
    return 0;
}
