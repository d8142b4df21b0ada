/* Prints each constant of the unwinder's that differs from the headers of the CPython at hand. */
#include <Python.h>
#include <stddef.h>

#include "opcode.h"
#include "pycore_gil.h"
#if PY_MINOR_VERSION >= 11
#include "pycore_dict.h"
#include "pycore_frame.h"
#endif
#if PY_MINOR_VERSION >= 14
#include "pycore_interpframe_structs.h"
#endif

#include "unwind/constants.h"

#define SAME(a, b) ((size_t)(a) == (size_t)(b) || printf("%s is not %s\n", #a, #b))

int main(void)
{
#if PY_MINOR_VERSION >= 12
    PyThreadState bound = {._status.bound = 1}, unbound = {._status.unbound = 1},
                  active = {._status.active = 1};

    SAME(*(unsigned char *)&bound._status, THREAD_IS_BOUND);
    SAME(*(unsigned char *)&unbound._status, THREAD_IS_UNBOUND);
    SAME(*(unsigned char *)&active._status, THREAD_IS_ACTIVE);
#endif
#if PY_MINOR_VERSION >= 11
    SAME(offsetof(PyThreadState, native_thread_id), offsetof(PyThreadState, thread_id) + 8);
    SAME(FRAME_OWNED_BY_FRAME_OBJECT + 1, FRAME_FIRST_C_OWNER);
    SAME(offsetof(PyDictKeysObject, dk_log2_index_bytes), KEYS_INDEX_BITS);
    SAME(offsetof(PyDictKeysObject, dk_kind), KEYS_KIND);
    SAME(offsetof(PyDictKeysObject, dk_nentries), KEYS_COUNT);
    SAME(offsetof(PyDictKeysObject, dk_indices), KEYS_INDEX);
#else
    SAME(EXTENDED_ARG, EXTENDED_ARG_OPCODE);
#endif
    SAME(Py_TPFLAGS_BYTES_SUBCLASS, TYPE_IS_BYTES);
    SAME(Py_TPFLAGS_UNICODE_SUBCLASS, TYPE_IS_STRING);
    SAME(CO_COROUTINE | CO_ASYNC_GENERATOR, CODE_IS_ASYNC);
    SAME(sizeof(struct _gil_runtime_state) <= GIL_BYTES, 1);
    SAME(offsetof(struct _gil_runtime_state, last_holder), GIL_HOLDER(sizeof(PyObject) > 16));
    SAME(offsetof(struct _gil_runtime_state, cond), GIL_CONDITION(sizeof(PyObject) > 16));
    return 0;
}
