/* Stands in for CPython's header, so that one library serves every version: the few functions,
 * constants and fields that the agent and probes/python/ use. Much of this is outside the stable
 * ABI, so abi_check() refuses untested versions, and tests/agent/test_abi.py compares every
 * declaration here with each version's own headers. */
#ifndef AGENT_PYTHON_H
#define AGENT_PYTHON_H

#include <errno.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>
#include <wchar.h>

/* An object's header has 16 bytes, or 32 in a free-threaded build, and ends with its type. Our own
 * objects leave room for the larger. To read one of CPython's, VMT_AS() moves the pointer back by
 * the difference, so that all fields from `ob_type` on fall into place. */
typedef struct _typeobject PyTypeObject;
typedef struct _object {
    char counts[24];
    PyTypeObject *ob_type;
} PyObject;

extern size_t abi_header_shortfall __attribute__((visibility("hidden")));

#define VMT_AS(type, object) ((type *)((char *)(object) - abi_header_shortfall))
#define PyObject_HEAD PyObject ob_base;

typedef ssize_t Py_ssize_t;
typedef uint32_t Py_UCS4;
typedef struct _ts PyThreadState;
typedef struct _is PyInterpreterState;
typedef struct PyMutex PyMutex;
typedef struct PyCompilerFlags PyCompilerFlags;
struct PyConfig;

typedef PyObject *(*PyCFunction)(PyObject *, PyObject *);
typedef PyObject *(*vectorcallfunc)(PyObject *, PyObject *const *, size_t, PyObject *);
typedef int (*setter)(PyObject *, PyObject *, void *);

/* Objects. Each ends after the last field that we read. */

struct _typeobject {
    PyObject ob_base;
    Py_ssize_t ob_size;
    const char *tp_name;
    Py_ssize_t tp_basicsize;
    char unread[128];
    unsigned long tp_flags;
    char unread_next[208];
    unsigned int tp_version_tag;
};

typedef struct {
    PyObject ob_base;
    Py_ssize_t ob_size;
} PyVarObject;

typedef struct {
    PyObject ob_base;
    char unread[52];
    int co_firstlineno;
    char unread_next[20];
    uint32_t co_version;
    char unread_too[16];
    PyObject *co_filename;
    PyObject *co_name;
    PyObject *co_qualname;
    PyObject *co_linetable;
} PyCodeObject;

typedef struct {
    PyObject ob_base;
    char unread[24];
    PyObject *func_qualname;
} PyFunctionObject;

typedef struct {
    PyObject ob_base;
    PyObject *im_func;
} PyMethodObject;

typedef struct {
    const char *ml_name;
    PyCFunction ml_meth;
    int ml_flags;
    const char *ml_doc;
} PyMethodDef;

typedef struct {
    PyObject ob_base;
    PyMethodDef *m_ml;
    PyObject *m_self;
    char unread[16];
    vectorcallfunc vectorcall;
} PyCFunctionObject;

typedef struct {
    PyObject ob_base;
    PyTypeObject *d_type;
} PyDescrObject;

typedef struct {
    PyObject ob_base;
    char unread[24];
    PyMethodDef *d_method;
} PyMethodDescrObject;

typedef struct {
    const char *name;
    void *get;
    setter set;
    const char *doc;
    void *closure;
} PyGetSetDef;

typedef struct {
    PyObject ob_base;
    char unread[24];
    PyGetSetDef *d_getset;
} PyGetSetDescrObject;

typedef struct {
    PyObject ob_base;
    char unread[24];
    PyObject *traceback;
} PyBaseExceptionObject;

typedef struct _frame {
    PyObject ob_base;
    struct _frame *f_back;
    struct _PyInterpreterFrame *f_frame;
} PyFrameObject;

typedef struct PyTracebackObject {
    PyObject ob_base;
    struct PyTracebackObject *tb_next;
    PyFrameObject *tb_frame;
    int tb_lasti;
} PyTracebackObject;

/* Plain structures. */

typedef struct {
    int slot;
    void *value;
} PyModuleDef_Slot;

typedef struct {
    PyObject ob_base;
    char unread[24];
    const char *m_name;
    const char *m_doc;
    Py_ssize_t m_size;
    PyMethodDef *m_methods;
    PyModuleDef_Slot *m_slots;
    void *m_traverse;
    void *m_clear;
    void (*m_free)(void *);
} PyModuleDef;

typedef struct {
    int slot;
    void *pfunc;
} PyType_Slot;

typedef struct {
    const char *name;
    int basicsize;
    int itemsize;
    unsigned int flags;
    PyType_Slot *slots;
} PyType_Spec;

typedef struct {
    const char *name;
    int type;
    Py_ssize_t offset;
    int flags;
    const char *doc;
} PyMemberDef;

typedef struct {
    int ar_start;
    int ar_end;
    int ar_line;
    struct {
        int computed_line;
        const uint8_t *lo_next;
        const uint8_t *limit;
    } opaque;
} PyCodeAddressRange;

typedef struct {
    void *ctx;
    void *(*malloc)(void *, size_t);
    void *(*calloc)(void *, size_t, size_t);
    void *(*realloc)(void *, void *, size_t);
    void (*free)(void *, void *);
} PyMemAllocatorEx;

struct _inittab {
    const char *name;
    PyObject *(*initfunc)(void);
};

/* Constants. */

#define METH_VARARGS 0x0001
#define METH_KEYWORDS 0x0002
#define METH_NOARGS 0x0004
#define METH_O 0x0008
#define METH_COEXIST 0x0040
#define METH_FASTCALL 0x0080
#define Py_TPFLAGS_DEFAULT 0
#define Py_TPFLAGS_DISALLOW_INSTANTIATION (1UL << 7)
#define Py_TPFLAGS_IMMUTABLETYPE (1UL << 8)
#define Py_TPFLAGS_HAVE_VECTORCALL (1UL << 11)
#define Py_TPFLAGS_HAVE_GC (1UL << 14)
#define Py_TPFLAGS_LONG_SUBCLASS (1UL << 24)
#define Py_TPFLAGS_LIST_SUBCLASS (1UL << 25)
#define Py_TPFLAGS_UNICODE_SUBCLASS (1UL << 28)
#define Py_TPFLAGS_DICT_SUBCLASS (1UL << 29)
#define Py_TPFLAGS_BASE_EXC_SUBCLASS (1UL << 30)
#define Py_TPFLAGS_TYPE_SUBCLASS (1UL << 31)
#define PY_VECTORCALL_ARGUMENTS_OFFSET ((size_t)1 << 63)
#define Py_T_PYSSIZET 19
#define Py_READONLY 1
#define Py_file_input 257
#define Py_tp_call 50
#define Py_tp_dealloc 52
#define Py_tp_doc 56
#define Py_tp_methods 64
#define Py_tp_new 65
#define Py_tp_traverse 71
#define Py_tp_members 72
#define Py_mod_exec 2
#define Py_mod_multiple_interpreters 3
#define Py_mod_gil 4
#define Py_MOD_PER_INTERPRETER_GIL_SUPPORTED ((void *)2)
#define Py_MOD_GIL_NOT_USED ((void *)1)
#define PYTHON_API_VERSION 1013
#define PYMEM_DOMAIN_MEM 1
#define PY_CODE_EVENT_DESTROY 1
#define PyFunction_EVENT_MODIFY_CODE 2
#define PyFunction_EVENT_MODIFY_KWDEFAULTS 4

/* What every version exports. */

#pragma GCC visibility push(default)

extern const unsigned long Py_Version;
extern PyObject _Py_NoneStruct;
extern PyObject *PyExc_Exception;
extern PyObject *PyExc_ImportError;
extern PyObject *PyExc_MemoryError;
extern PyObject *PyExc_AttributeError;
extern PyObject *PyExc_StopIteration;
extern PyObject *PyExc_TypeError;
extern PyObject *PyExc_ValueError;
extern PyTypeObject PyBaseObject_Type;
extern PyTypeObject PyCFunction_Type;
extern PyTypeObject PyCode_Type;
extern PyTypeObject PyContext_Type;
extern PyTypeObject PyFunction_Type;
extern PyTypeObject PyGetSetDescr_Type;
extern PyTypeObject PyMethodDescr_Type;
extern PyTypeObject PyMethod_Type;
extern PyTypeObject PyModule_Type;
extern PyTypeObject PyTraceBack_Type;
extern PyTypeObject PyType_Type;
extern struct _inittab *PyImport_Inittab;

int PyArg_ParseTuple(PyObject *, const char *, ...);
int PyArg_ParseTupleAndKeywords(PyObject *, PyObject *, const char *, char *const *, ...);
PyObject *PyBool_FromLong(long);
char *PyBytes_AsString(PyObject *);
PyObject *PyBytes_FromStringAndSize(const char *, Py_ssize_t);
PyObject *PyCMethod_New(PyMethodDef *, PyObject *, PyObject *, PyTypeObject *);
int PyCallable_Check(PyObject *);
void *PyCapsule_GetContext(PyObject *);
void *PyCapsule_GetPointer(PyObject *, const char *);
int PyCapsule_IsValid(PyObject *, const char *);
PyObject *PyCapsule_New(void *, const char *, void (*)(PyObject *));
int PyCapsule_SetContext(PyObject *, void *);
int PyCapsule_SetDestructor(PyObject *, void (*)(PyObject *));
int PyCode_AddWatcher(int (*)(unsigned, PyCodeObject *));
int PyCode_ClearWatcher(int);
PyObject *PyCode_GetCode(PyCodeObject *);
int PyContextVar_Get(PyObject *, PyObject *, PyObject **);
PyObject *PyContextVar_New(const char *, PyObject *);
PyObject *PyContextVar_Set(PyObject *, PyObject *);
PyObject *PyContext_CopyCurrent(void);
int PyContext_Enter(PyObject *);
int PyContext_Exit(PyObject *);
int PyDict_AddWatcher(int (*)(unsigned, PyObject *, PyObject *, PyObject *));
void PyDict_Clear(PyObject *);
int PyDict_ClearWatcher(int);
PyObject *PyDict_Copy(PyObject *);
int PyDict_DelItemString(PyObject *, const char *);
PyObject *PyDict_GetItemString(PyObject *, const char *);
PyObject *PyDict_GetItemWithError(PyObject *, PyObject *);
PyObject *PyDict_New(void);
int PyDict_Next(PyObject *, Py_ssize_t *, PyObject **, PyObject **);
int PyDict_SetItemString(PyObject *, const char *, PyObject *);
int PyDict_Unwatch(int, PyObject *);
int PyDict_Watch(int, PyObject *);
void PyErr_Clear(void);
PyObject *PyErr_Format(PyObject *, const char *, ...);
PyObject *PyErr_GetHandledException(void);
PyObject *PyErr_GetRaisedException(void);
int PyErr_GivenExceptionMatches(PyObject *, PyObject *);
PyObject *PyErr_NoMemory(void);
PyObject *PyErr_Occurred(void);
void PyErr_SetRaisedException(PyObject *);
void PyErr_SetString(PyObject *, const char *);
PyFrameObject *PyEval_GetFrame(void);
PyObject *PyEval_GetGlobals(void);
void PyEval_RestoreThread(PyThreadState *);
PyThreadState *PyEval_SaveThread(void);
int PyFunction_AddWatcher(int (*)(unsigned, PyFunctionObject *, PyObject *));
int PyFunction_ClearWatcher(int);
PyObject *PyFunction_GetCode(PyObject *);
void PyFunction_SetVectorcall(PyFunctionObject *, vectorcallfunc);
PyObject *PyImport_ExecCodeModule(const char *, PyObject *);
PyObject *PyImport_GetModuleDict(void);
PyObject *PyImport_ImportModule(const char *);
PyInterpreterState *PyInterpreterState_Get(void);
PyObject *PyInterpreterState_GetDict(PyInterpreterState *);
PyInterpreterState *PyInterpreterState_Head(void);
PyInterpreterState *PyInterpreterState_Main(void);
PyThreadState *PyInterpreterState_ThreadHead(PyInterpreterState *);
PyThreadState *PyGILState_GetThisThreadState(void);
int PyList_Append(PyObject *, PyObject *);
PyObject *PyList_GetItem(PyObject *, Py_ssize_t);
long PyLong_AsLong(PyObject *);
unsigned long long PyLong_AsUnsignedLongLong(PyObject *);
long PyLong_AsLongAndOverflow(PyObject *, int *);
PyObject *PyLong_FromUnsignedLongLong(unsigned long long);
void PyMem_Free(void *);
void PyMem_GetAllocator(unsigned, PyMemAllocatorEx *);
void *PyMem_Malloc(size_t);
void PyMem_RawFree(void *);
void PyMem_SetAllocator(unsigned, PyMemAllocatorEx *);
PyObject *PyModuleDef_Init(PyModuleDef *);
int PyModule_AddFunctions(PyObject *, PyMethodDef *);
int PyModule_AddObjectRef(PyObject *, const char *, PyObject *);
int PyModule_AddStringConstant(PyObject *, const char *, const char *);
int PyModule_ExecDef(PyObject *, PyModuleDef *);
PyObject *PyModule_FromDefAndSpec2(PyModuleDef *, PyObject *, int);
PyModuleDef *PyModule_GetDef(PyObject *);
PyObject *PyModule_GetDict(PyObject *);
void *PyModule_GetState(PyObject *);
PyObject *PyModule_New(const char *);
PyObject *PyObject_Call(PyObject *, PyObject *, PyObject *);
void PyObject_Free(void *);
void PyObject_GC_Track(void *);
void PyObject_GC_UnTrack(void *);
PyObject *PyObject_GenericGetAttr(PyObject *, PyObject *);
PyObject *PyObject_GetAttrString(PyObject *, const char *);
Py_ssize_t PyObject_Hash(PyObject *);
void *PyObject_Malloc(size_t);
PyObject *PyObject_Vectorcall(PyObject *, PyObject *const *, size_t, PyObject *);
PyObject *PyObject_CallFunction(PyObject *, const char *, ...);
PyObject *PyObject_CallMethod(PyObject *, const char *, const char *, ...);
int PySequence_DelItem(PyObject *, Py_ssize_t);
PyObject *PySequence_GetItem(PyObject *, Py_ssize_t);
PyObject *PySequence_GetSlice(PyObject *, Py_ssize_t, Py_ssize_t);
Py_ssize_t PySequence_Size(PyObject *);
PyObject *PySequence_Tuple(PyObject *);
int PySys_Audit(const char *, const char *, ...);
PyObject *PySys_GetObject(const char *);
void PyThreadState_EnterTracing(PyThreadState *);
void PyThreadState_EnterTracing(PyThreadState *);
PyThreadState *PyThreadState_Get(void);
void PyThreadState_LeaveTracing(PyThreadState *);
void PyThreadState_LeaveTracing(PyThreadState *);
PyThreadState *PyThreadState_Next(PyThreadState *);
int PyThreadState_SetAsyncExc(unsigned long, PyObject *);
int PyThread_acquire_lock(void *, int);
unsigned long PyThread_get_thread_ident(void);
void PyThread_release_lock(void *);
PyObject *PyTuple_GetItem(PyObject *, Py_ssize_t);
PyObject *PyType_FromSpec(PyType_Spec *);
PyObject *PyType_GenericAlloc(PyTypeObject *, Py_ssize_t);
PyObject *PyType_GetDict(PyTypeObject *);
int PyType_IsSubtype(PyTypeObject *, PyTypeObject *);
wchar_t *PyUnicode_AsWideCharString(PyObject *, Py_ssize_t *);
int PyUnicode_CompareWithASCIIString(PyObject *, const char *);
PyObject *PyUnicode_FromObject(PyObject *);
Py_ssize_t PyUnicode_GetLength(PyObject *);
Py_UCS4 PyUnicode_ReadChar(PyObject *, Py_ssize_t);
void PyUnstable_GC_VisitObjects(int (*)(PyObject *, void *), void *);
int PyUnstable_InterpreterFrame_GetLasti(struct _PyInterpreterFrame *);
PyObject *PyVectorcall_Call(PyObject *, PyObject *, PyObject *);
vectorcallfunc PyVectorcall_Function(PyObject *);
int Py_AddPendingCall(int (*)(void *), void *);
PyObject *Py_BuildValue(const char *, ...);
PyObject *Py_CompileStringExFlags(const char *, const char *, int, PyCompilerFlags *, int);
void Py_DecRef(PyObject *);
const char *Py_GetVersion(void);
void Py_IncRef(PyObject *);
int _PyCode_CheckLineNumber(int, PyCodeAddressRange *);
PyObject *_PyConfig_AsDict(const struct PyConfig *);
int _PyEval_AddPendingCall(PyInterpreterState *, int (*)(void *), void *, int);
int _PyOS_IsMainThread(void);
PyObject *_PyObject_New(PyTypeObject *);
const struct PyConfig *_Py_GetConfig(void);
int _Py_IsInterpreterFinalizing(PyInterpreterState *);

/* What only some do: 3.12; those from 3.13; those from 3.14. */
typedef int (*PyRefTracer)(PyObject *, unsigned, void *);
enum { PyRefTracer_CREATE, PyRefTracer_DESTROY };

__attribute__((weak)) PyThreadState *_PyThreadState_UncheckedGet(void);
__attribute__((weak)) int _Py_IsFinalizing(void);

__attribute__((weak)) void PyMutex_Lock(PyMutex *);
__attribute__((weak)) void PyMutex_Unlock(PyMutex *);
__attribute__((weak)) PyRefTracer PyRefTracer_GetTracer(void **);
__attribute__((weak)) int PyRefTracer_SetTracer(PyRefTracer, void *);
__attribute__((weak)) PyThreadState *PyThreadState_GetUnchecked(void);
__attribute__((weak)) int Py_IsFinalizing(void);

__attribute__((weak)) int PyContext_AddWatcher(int (*)(unsigned, PyObject *));
__attribute__((weak)) int PyContext_ClearWatcher(int);
__attribute__((weak)) void _PyEval_StartTheWorld(PyInterpreterState *);
__attribute__((weak)) void _PyEval_StopTheWorld(PyInterpreterState *);

#pragma GCC visibility pop

/* CPython's macros, and functions that 3.12 lacks, in terms of the above. */

#define PyMODINIT_FUNC __attribute__((visibility("default"))) PyObject *
#define PyModuleDef_HEAD_INIT .ob_base = {.ob_type = NULL}
#define PyDoc_STR(text) text
#define _PyCFunction_CAST(function) ((PyCFunction)(void (*)(void))(function))
#define _Py_SIZE_ROUND_UP(size, unit) (((size) + (unit) - 1) / (unit) * (unit))
#define PyVectorcall_NARGS(nargsf) ((Py_ssize_t)((nargsf) & ~PY_VECTORCALL_ARGUMENTS_OFFSET))

#define Py_None (&_Py_NoneStruct)
#define Py_RETURN_NONE return Py_None /* which is immortal */
#define Py_TYPE(object) (VMT_AS(PyObject, object)->ob_type)
#define Py_SIZE(object) (VMT_AS(PyVarObject, object)->ob_size)
#define Py_IS_TYPE(object, type) (Py_TYPE(object) == (type))
#define Py_DECREF(object) Py_DecRef((PyObject *)(object))
#define Py_XDECREF(object) Py_DecRef((PyObject *)(object))
#define Py_CLEAR(variable) abi_clear(&(variable))
#define PyObject_New(structure, type) ((structure *)_PyObject_New(type))

#define ABI_HAS_FLAG(object, flag) ((VMT_AS(PyTypeObject, Py_TYPE(object))->tp_flags & (flag)) != 0)
#define PyCFunction_Check(object) PyType_IsSubtype(Py_TYPE(object), &PyCFunction_Type)
#define PyCode_Check(object) Py_IS_TYPE(object, &PyCode_Type)
#define PyDict_Check(object) ABI_HAS_FLAG(object, Py_TPFLAGS_DICT_SUBCLASS)
#define PyExceptionInstance_Check(object) ABI_HAS_FLAG(object, Py_TPFLAGS_BASE_EXC_SUBCLASS)
#define PyFunction_Check(object) Py_IS_TYPE(object, &PyFunction_Type)
#define PyList_Check(object) ABI_HAS_FLAG(object, Py_TPFLAGS_LIST_SUBCLASS)
#define PyLong_Check(object) ABI_HAS_FLAG(object, Py_TPFLAGS_LONG_SUBCLASS)
#define PyMethod_Check(object) Py_IS_TYPE(object, &PyMethod_Type)
#define PyModule_Check(object) PyType_IsSubtype(Py_TYPE(object), &PyModule_Type)
#define PyTraceBack_Check(object) Py_IS_TYPE(object, &PyTraceBack_Type)
#define PyType_Check(object) ABI_HAS_FLAG(object, Py_TPFLAGS_TYPE_SUBCLASS)
#define PyUnicode_Check(object) ABI_HAS_FLAG(object, Py_TPFLAGS_UNICODE_SUBCLASS)

static inline void abi_clear(PyObject **variable)
{
    PyObject *object = *variable;

    *variable = NULL;
    Py_DecRef(object);
}

static inline PyObject *Py_NewRef(PyObject *object)
{
    Py_IncRef(object);
    return object;
}

static inline int PyModule_Add(PyObject *module, const char *name, PyObject *value)
{
    int result = PyModule_AddObjectRef(module, name, value);

    Py_DecRef(value);
    return result;
}

static inline int PyDict_GetItemStringRef(PyObject *dict, const char *key, PyObject **value)
{
    *value = Py_NewRef(PyDict_GetItemString(dict, key));
    return *value != NULL;
}

#endif
