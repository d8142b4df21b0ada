/* The two ways in: `import vmtally`, and the script that a collector has a running process run. */
#include <vmtally/counts.h>

#include "agent/abi.h"
#include "agent/options.h"
#include "agent/script.h"
#include "agent/sync.h"
#include "agent/wakeup.h"
#include "python/host.h"

PyMODINIT_FUNC PyInit_vmtally(void);
PyMODINIT_FUNC PyInit__vmtally_attach(void);

/* A process has one block, so a second copy of the library hands over to the first. */
PyMODINIT_FUNC PyInit_vmtally(void)
{
    PyObject *(*first)(void);

    if (!abi_check())
        return NULL;
    first = sync_other_copy(PyInit_vmtally);
    return first ? first() : abi_define_module(&vmt_module_definition);
}

PyObject *vmt_host_opcode_names(void)
{
    PyObject *dis = PyImport_ImportModule("dis");
    PyObject *all = dis ? PyObject_GetAttrString(dis, "_all_opname") : NULL;
    PyObject *names = all ? PySequence_GetSlice(all, 0, VMT_OPCODES) : NULL;
    PyObject *tuple = names ? PySequence_Tuple(names) : NULL;

    Py_XDECREF(names);
    Py_XDECREF(all);
    Py_XDECREF(dis);
    return tuple;
}

int vmt_host_finish_module(PyObject *module)
{
    (void)module;
    if (sync_adopt(PyInit_vmtally) && options_start_counting() < 0)
        exit(2); /* as the patched VM does */
    return 0;
}

static _Thread_local PyObject *own_script; /* its globals, until the agent has started */

/* It leaves sys.modules alone, which another thread may be walking. */
static void adopt(void)
{
    if (!interp_here())
        wakeup_watch_interpreters();
    sync_adopt(PyInit_vmtally);
}

static void start(void)
{
    PyObject *raised = PyErr_GetRaisedException();

    own_script = NULL;
    if (abi_minor() >= 14)
        script_finish(adopt);
    PyErr_SetRaisedException(raised);
}

/* The context is the type of an exception that another thread has raised in this one's script. */
static void start_when_freed(PyObject *capsule)
{
    PyObject *type = PyCapsule_GetContext(capsule);

    start();
    if (type)
        PyThreadState_SetAsyncExc(PyThread_get_thread_ident(), type);
    Py_XDECREF(type);
}

/* A pending call. A debugger can keep the script's globals, and then they are not freed in time. */
static int start_after_script(void *globals)
{
    if (globals == own_script &&
        (PyEval_GetGlobals() != globals ||
         _PyEval_AddPendingCall(PyInterpreterState_Get(), start_after_script, globals, 0)))
        start();
    return 0;
}

static const PyObject *interrupted_script; /* its globals; only the main thread uses this */

static int raise_after_script(void *error)
{
    if (PyEval_GetGlobals() == interrupted_script &&
        Py_AddPendingCall(raise_after_script, error) == 0)
        return 0;
    PyErr_SetRaisedException(error);
    return -1;
}

/* The script keeps the result in its globals. Those are freed after its last instruction, so the
 * agent starts before the program goes on, and the script gives no events. `error` is None, or what
 * a signal handler or another thread has raised in the script, and the program is still to get. */
static PyObject *hold(PyObject *module, PyObject *error)
{
    PyObject *held = PyCapsule_New(&interrupted_script, NULL, start_when_freed);

    (void)module;
    own_script = PyEval_GetGlobals();
    _PyEval_AddPendingCall(PyInterpreterState_Get(), start_after_script, own_script, 0);
    if (!held || !PyExceptionInstance_Check(error))
        return held;
    if (!_PyOS_IsMainThread())
        PyCapsule_SetContext(held, Py_NewRef((PyObject *)Py_TYPE(error)));
    else if (!Py_AddPendingCall(raise_after_script, Py_NewRef(error)))
        interrupted_script = own_script;
    return held;
}

static PyMethodDef attach_methods[] = {{"hold", hold, METH_O, NULL}, {0}};
static PyModuleDef_Slot attach_slots[] = {{Py_mod_gil, Py_MOD_GIL_NOT_USED}, {0}};
static PyModuleDef attach_definition = {
    .m_name = "_vmtally_attach", .m_methods = attach_methods, .m_slots = attach_slots};

PyMODINIT_FUNC PyInit__vmtally_attach(void)
{
    return abi_check() ? abi_define_module(&attach_definition) : NULL;
}
