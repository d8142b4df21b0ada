#include "agent/state.h"

#include "agent/abi.h"
#include "python/host.h"

#define WAIT_US 100

static struct interp interps[VMT_WAKEUP_ENTRIES];

__attribute__((used, section(VMT_WAKEUP_SECTION))) struct vmt_wakeup_table wakeup_table = {
    .magic = VMT_WAKEUP_MAGIC,
    .semaphore_count = VMT_SEMAPHORE_API,
};

struct host_lock host_lock;

void let_others_run(void)
{
    PyThreadState *thread = PyEval_SaveThread();

    usleep(WAIT_US);
    PyEval_RestoreThread(thread);
}

bool host_try_lock(void)
{
    unsigned long self = PyThread_get_thread_ident(), owner = 0;

    if (!__atomic_compare_exchange_n(&host_lock.owner, &owner, self, false, __ATOMIC_ACQUIRE,
                                     __ATOMIC_RELAXED) &&
        owner != self)
        return false;
    host_lock.depth++;
    return true;
}

void vmt_host_lock(void)
{
    while (!host_try_lock()) {
        /* It is a daemon thread's, which will never run again. */
        if (_Py_IsInterpreterFinalizing(PyInterpreterState_Main()))
            memset(&host_lock, 0, sizeof(host_lock));
        else
            let_others_run();
    }
}

void vmt_host_unlock(void)
{
    if (--host_lock.depth == 0)
        VMT_PUBLISH(host_lock.owner, 0);
}

struct interp *interp_here(void)
{
    const PyInterpreterState *python = PyInterpreterState_Get();

    for (struct interp *interp = interps; interp < interps + VMT_WAKEUP_ENTRIES; interp++) {
        if (__atomic_load_n(&interp->python, __ATOMIC_RELAXED) == python)
            return interp;
    }
    return NULL;
}

struct interp *interp_if_any(void)
{
    bool is_in_one =
        PyThreadState_GetUnchecked ? PyThreadState_GetUnchecked() : _PyThreadState_UncheckedGet();

    return is_in_one ? interp_here() : NULL;
}

struct interp *interp_take(void)
{
    for (size_t i = 0; i < VMT_WAKEUP_ENTRIES; i++) {
        struct interp *interp = &interps[i];
        PyInterpreterState *none = NULL;

        if (!__atomic_compare_exchange_n(&interp->python, &none, PyInterpreterState_Get(), false,
                                         __ATOMIC_ACQUIRE, __ATOMIC_RELAXED))
            continue;
        interp->wakeup = &wakeup_table.entries[i];
        interp->tool.id = interp->rare.function_watcher = interp->rare.dict_watcher = NO_ID;
        return interp;
    }
    return NULL;
}

void interp_release(struct interp *interp)
{
    /* All but `python`, which keeps others from taking it meanwhile. */
    Py_CLEAR(interp->callback_type);
    memset(&interp->shared, 0, sizeof(*interp) - offsetof(struct interp, shared));
    VMT_PUBLISH(interp->python, NULL);
}

void interps_forget_starts(void)
{
    for (struct interp *interp = interps; interp < interps + VMT_WAKEUP_ENTRIES; interp++) {
        if (interp->python)
            memset(interp->starts, 0, sizeof(interp->starts));
    }
}

void interp_stop_threads(const struct interp *interp)
{
    if (abi_is_free_threaded() && !interp->ended)
        _PyEval_StopTheWorld(interp->python);
}

void interp_resume_threads(const struct interp *interp)
{
    if (abi_is_free_threaded() && !interp->ended)
        _PyEval_StartTheWorld(interp->python);
}

/* A fork sets the semaphore itself to UINT16_MAX, and the two must not cancel out. */
void interp_make_stale(struct interp *interp)
{
    interp->shared.seen[VMT_SEMAPHORE_SWITCHES] = UINT16_MAX - 1;
    interp->shared.raised = true;
}

bool interp_is_alone(const struct interp *interp)
{
    bool is;

    if (!abi_is_free_threaded())
        return true;
    interp_stop_threads(interp);
    is = !PyThreadState_Next(PyInterpreterState_ThreadHead(interp->python));
    interp_resume_threads(interp);
    return is;
}

static PyMemberDef callback_members[] = {
    {"__vectorcalloffset__", Py_T_PYSSIZET, offsetof(struct callback, call), Py_READONLY, NULL},
    {0},
};

static PyType_Slot callback_slots[] = {
    {Py_tp_call, PyVectorcall_Call},
    {Py_tp_members, callback_members},
    {0},
};

static PyType_Spec callback_spec = {
    .name = "vmtally.callback",
    .basicsize = sizeof(struct callback),
    .flags =
        Py_TPFLAGS_HAVE_VECTORCALL | Py_TPFLAGS_IMMUTABLETYPE | Py_TPFLAGS_DISALLOW_INSTANTIATION,
    .slots = callback_slots,
};

PyObject *interp_new_callback(struct interp *interp, vectorcallfunc call, unsigned event)
{
    struct callback *callback;

    if (!interp->callback_type && !(interp->callback_type = PyType_FromSpec(&callback_spec)))
        return NULL;
    callback = PyObject_New(struct callback, (PyTypeObject *)interp->callback_type);
    if (!callback)
        return NULL;
    callback->call = callback->then = call;
    callback->count = NULL;
    callback->interp = interp;
    callback->event = event;
    return (PyObject *)callback;
}

PyObject *interp_loaded_module(const char *name)
{
    PyObject *module = PyDict_GetItemString(PyImport_GetModuleDict(), name);

    return module && PyModule_Check(module) ? module : NULL;
}

PyObject *interp_init_builtin(const char *name)
{
    const struct _inittab *builtin = PyImport_Inittab;

    while (builtin->name && strcmp(builtin->name, name) != 0)
        builtin++;
    return builtin->name ? builtin->initfunc() : NULL;
}

PyObject *interp_private_module(const char *name)
{
    PyModuleDef *definition = (PyModuleDef *)interp_init_builtin(name);
    PyObject *spec = definition ? PyModule_New(name) : NULL, *module = NULL;

    if (spec && PyModule_AddStringConstant(spec, "name", name) == 0)
        module = PyModule_FromDefAndSpec2(definition, spec, PYTHON_API_VERSION);
    Py_XDECREF(spec);
    if (module && PyModule_ExecDef(module, definition) < 0)
        Py_CLEAR(module);
    return module;
}
