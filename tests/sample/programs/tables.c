/* Compares the collector's tables with the headers that this is compiled against. It prints each
 * difference, and then each opcode's name and, for 3.12, its length. */
#include <Python.h>

#include "pycore_frame.h"
#include "pycore_runtime.h"
#if PY_MINOR_VERSION >= 14
#include "pycore_interpframe_structs.h"
#endif

#include "sample/offsets.h"
#include "sample/opcodes.h"

#define SAME(a, b) ((size_t)(a) == (size_t)(b) || printf("%s is not %s\n", #a, #b))
#define ENTRY(ID) offsets_table[ID][PY_MINOR_VERSION - SAMPLE_FIRST_MINOR]

#if PY_MINOR_VERSION == 12
#define FIELD(ID, type, member) (SAME(ENTRY(ID), offsetof(type, member)), checked++)

static void check_fields(void)
{
    int checked = 5; /* the size of a string, and four fields of free-threaded builds */

    FIELD(RUNTIME_INTERPRETERS, _PyRuntimeState, interpreters.head);
    FIELD(INTERPRETER_ID, PyInterpreterState, id);
    FIELD(INTERPRETER_NEXT, PyInterpreterState, next);
    FIELD(INTERPRETER_THREADS, PyInterpreterState, threads.head);
    FIELD(INTERPRETER_GC, PyInterpreterState, gc);
    FIELD(GC_COLLECTING, struct _gc_runtime_state, collecting);
    FIELD(THREAD_NEXT, PyThreadState, next);
    FIELD(THREAD_INTERPRETER, PyThreadState, interp);
    FIELD(THREAD_FRAME, PyThreadState, cframe);
    FIELD(THREAD_NATIVE_ID, PyThreadState, native_thread_id);
    FIELD(THREAD_STATUS, PyThreadState, _status);
    FIELD(FRAME_PREVIOUS, _PyInterpreterFrame, previous);
    FIELD(FRAME_CODE, _PyInterpreterFrame, f_code);
    FIELD(FRAME_INSTRUCTION, _PyInterpreterFrame, prev_instr);
    FIELD(FRAME_OWNER, _PyInterpreterFrame, owner);
    FIELD(CODE_FILE, PyCodeObject, co_filename);
    FIELD(CODE_NAME, PyCodeObject, co_qualname);
    FIELD(CODE_LINES, PyCodeObject, co_linetable);
    FIELD(CODE_FIRST_LINE, PyCodeObject, co_firstlineno);
    FIELD(CODE_UNITS, PyCodeObject, co_code_adaptive);
    FIELD(OBJECT_TYPE, PyObject, ob_type);
    FIELD(OBJECT_SIZE, PyVarObject, ob_size);
    FIELD(TYPE_FLAGS, PyTypeObject, tp_flags);
    FIELD(BYTES_DATA, PyBytesObject, ob_sval);
    FIELD(STRING_STATE, PyASCIIObject, state);
    FIELD(STRING_LENGTH, PyASCIIObject, length);
    SAME(ENTRY(STRING_DATA), sizeof(PyASCIIObject));
    SAME(ENTRY(INTERPRETER_GIL) | ENTRY(GIL_ENABLED) | ENTRY(FRAME_COPY) | ENTRY(CODE_COPIES), 0);
    SAME(offsetof(_PyCFrame, current_frame), 0);
    SAME(checked, SAMPLE_FIELD_COUNT);
}
#else
#if PY_MINOR_VERSION == 13
#define tlbc_index size
#define co_tlbc size
#define IS_LISTED(ID) ((ID) != FRAME_COPY && (ID) != CODE_COPIES)
#else
#define IS_LISTED(ID) 1
#endif
#define FIELD(ID, place) SAME(ENTRY(ID), IS_LISTED(ID) ? offsetof(_Py_DebugOffsets, place) : 0);

static void check_fields(void)
{
    SAMPLE_FIELDS(FIELD)
}
#endif

static void check_constants(void)
{
    PyThreadState bound = {._status.bound = 1}, unbound = {._status.unbound = 1},
                  active = {._status.active = 1};

    SAME(*(unsigned char *)&bound._status, THREAD_IS_BOUND);
    SAME(*(unsigned char *)&unbound._status, THREAD_IS_UNBOUND);
    SAME(*(unsigned char *)&active._status, THREAD_IS_ACTIVE);
    SAME(offsetof(PyCodeObject, co_version) - offsetof(PyCodeObject, co_firstlineno),
         CODE_VERSION_AFTER_FIRST_LINE);
    SAME(offsetof(PyThreadState, native_thread_id) - offsetof(PyThreadState, thread_id),
         THREAD_ID_BEFORE_NATIVE_ID);
#if PY_MINOR_VERSION >= 13
    SAME(offsetof(PyCodeObject, co_executors) - offsetof(PyCodeObject, co_linetable),
         CODE_EXECUTORS_AFTER_LINES);
#endif
#if PY_MINOR_VERSION >= 14
    SAME(offsetof(PyThreadState, current_executor) - offsetof(PyThreadState, native_thread_id),
         EXECUTOR_AFTER_NATIVE_ID(PY_MINOR_VERSION));
#endif
#if PY_MINOR_VERSION >= 15
    SAME(offsetof(struct _gc_runtime_state, frame) - offsetof(struct _gc_runtime_state, collecting),
         GC_FRAME_AFTER_COLLECTING);
#endif
    SAME(sizeof(PyCompactUnicodeObject) - sizeof(PyASCIIObject), STRING_COMPACT_EXTRA);
    SAME(Py_TPFLAGS_BYTES_SUBCLASS, TYPE_IS_BYTES);
    SAME(Py_TPFLAGS_UNICODE_SUBCLASS, TYPE_IS_STRING);
    SAME(FRAME_OWNED_BY_FRAME_OBJECT + 1, FRAME_FIRST_C_OWNER);
}

int main(void)
{
    char name[OPCODE_NAME_SIZE];

    check_fields();
    check_constants();
    for (int opcode = 0; opcode < 256; opcode++) {
        if (sample_opcode_name(PY_MINOR_VERSION, opcode, name))
            printf("%d %s %u\n", opcode, name,
                   PY_MINOR_VERSION == 12 ? sample_opcode_units(opcode) : 0);
    }
    return 0;
}
