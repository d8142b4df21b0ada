/* A function is wrapped in place, so it stays the object that the program has imported, with its
 * name and its hash. It gets another vectorcall, and a flag that changes nothing but keeps the
 * specializer from calling its C function directly. */
#include "agent/wraps.h"

#include "agent/allocators.h"
#include "agent/events.h"
#include "agent/threads.h"
#include "agent/tool.h"
#include "agent/wakeup.h"
#include "python/host.h"
#include "python/startup.h"
#include "runtime/light.h"

static struct {
    PyMethodDef *definition;
    PyMethodDef flagged;
    vectorcallfunc call;
} originals[WRAP_COUNT];

#define PARAMETERS PyObject *const *args, size_t nargsf, PyObject *names
#define ARGUMENTS args, nargsf, names

static PyObject *call_original(enum wrap wrap, PyObject *function, PARAMETERS)
{
    PyObject *self = VMT_AS(PyCFunctionObject, function)->m_self, *copy, *result;

    if (originals[wrap].call)
        return originals[wrap].call(function, ARGUMENTS);
    copy = PyCMethod_New(originals[wrap].definition, self, NULL, NULL);
    result = copy ? PyObject_Vectorcall(copy, ARGUMENTS) : NULL;
    Py_XDECREF(copy);
    return result;
}

static PyObject *leave_through(enum wrap wrap, PyObject *function, PARAMETERS)
{
    bool ends = wrap == WRAP_EXIT && PyVectorcall_NARGS(nargsf) == 1 && PyLong_Check(args[0]);
    PyObject *result;

    (ends ? vmt_startup_finish : vmt_startup_save)();
    wakeup_check_interpreters();
    if (interp_here())
        allocators_check(interp_here());
    vmt_flush(VMT_FLUSH_FINAL);
    result = call_original(wrap, function, ARGUMENTS);
    vmt_startup_unsave();
    vmt_flush(VMT_FLUSH_CHANGE);
    return result;
}

/* A call that has begun in a burst will give the new profile function a "c_return". */
static bool give_c_call(PyObject *profile, PyObject *function)
{
    PyThreadState *thread = PyThreadState_Get();
    PyFrameObject *frame = PyEval_GetFrame();
    PyObject *result;

    PyThreadState_EnterTracing(thread);
    result = frame ? PyObject_CallFunction(profile, "OsO", frame, "c_call", function) : NULL;
    PyThreadState_LeaveTracing(thread);
    Py_XDECREF(result);
    return result || !frame;
}

/* Such functions can come, and even go, between two calls of tool_has_company(). */
static PyObject *trace_through(enum wrap wrap, PyObject *function, PARAMETERS)
{
    struct interp *interp = interp_here();
    bool will_return = wrap >= WRAP_PROFILE && events_callee == function;
    PyObject *result;

    events_callee = NULL;
    if (wrap != WRAP_AUDIT && (!PyVectorcall_NARGS(nargsf) || !PyCallable_Check(args[0])))
        return call_original(wrap, function, ARGUMENTS);
    vmt_light_bar_bursts();
    if (interp)
        wakeup_poll(interp);
    result = call_original(wrap, function, ARGUMENTS);
    if (result && will_return && !give_c_call(args[0], function))
        Py_CLEAR(result);
    return result;
}

/* Runs in the new thread. `self` is its function, and its struct new_thread as bytes. */
static PyObject *begin_thread(PyObject *self, PyObject *args, PyObject *keywords)
{
    struct interp *interp = interp_here();
    struct new_thread child;

    memcpy(&child, PyBytes_AsString(PyTuple_GetItem(self, 1)), sizeof(child));
    if (interp)
        threads_begin_child(interp, &child);
    return PyObject_Call(PyTuple_GetItem(self, 0), args, keywords);
}

static PyObject *start_through(enum wrap wrap, PyObject *function, PARAMETERS)
{
    static PyMethodDef begin = {"vmtally_begin_thread", _PyCFunction_CAST(begin_thread),
                                METH_VARARGS | METH_KEYWORDS, NULL};
    size_t nargs = (size_t)PyVectorcall_NARGS(nargsf), all = nargs + (names ? Py_SIZE(names) : 0);
    struct interp *interp = interp_here();
    PyObject *changed[4], *self, *result;
    struct new_thread child;

    if (!interp || !nargs || all > sizeof(changed) / sizeof(*changed) || !PyCallable_Check(args[0]))
        return call_original(wrap, function, ARGUMENTS);
    memcpy(changed, args, all * sizeof(*changed));
    child = threads_prepare_child(interp);
    self = Py_BuildValue("ON", args[0], PyBytes_FromStringAndSize((char *)&child, sizeof(child)));
    changed[0] = self ? PyCMethod_New(&begin, self, NULL, NULL) : NULL;
    Py_XDECREF(self);
    result = changed[0] ? call_original(wrap, function, changed, nargs, names) : NULL;
    Py_XDECREF(changed[0]);
    return result;
}

/* Any code may change any tool. Each of these functions takes its id first. */
static PyObject *change_through(enum wrap wrap, PyObject *function, PARAMETERS)
{
    PyObject *result = call_original(wrap, function, ARGUMENTS);
    struct interp *interp = interp_here();

    if (result && interp && PyLong_Check(args[0]) && PyLong_AsLong(args[0]) == interp->tool.id)
        tool_note_disturbance(interp);
    return result;
}

static PyObject *use_through(enum wrap wrap, PyObject *function, PARAMETERS)
{
    struct interp *interp = interp_here();
    PyObject *result;
    int overflow;

    if (!interp || !PyVectorcall_NARGS(nargsf) || !PyLong_Check(args[0]))
        return call_original(wrap, function, ARGUMENTS);
    vmt_host_lock();
    if (interp->tool.id != NO_ID && !interp->tool.is_asking) {
        wraps_watch_tools(interp, false);
        tool_release_id(interp, PyLong_AsLongAndOverflow(args[0], &overflow));
        wraps_watch_tools(interp, interp->tool.id != NO_ID);
    }
    result = call_original(wrap, function, ARGUMENTS);
    vmt_host_unlock();
    return result;
}

#define WRAPPER(name, through, wrap)                                                               \
    static PyObject *name(PyObject *function, PARAMETERS)                                          \
    {                                                                                              \
        return through(wrap, function, ARGUMENTS);                                                 \
    }
WRAPPER(on_exit_now, leave_through, WRAP_EXIT)
WRAPPER(on_execv, leave_through, WRAP_EXECV)
WRAPPER(on_execve, leave_through, WRAP_EXECVE)
WRAPPER(on_audit, trace_through, WRAP_AUDIT)
WRAPPER(on_trace, trace_through, WRAP_TRACE)
WRAPPER(on_trace_all, trace_through, WRAP_TRACE_ALL)
WRAPPER(on_profile, trace_through, WRAP_PROFILE)
WRAPPER(on_profile_all, trace_through, WRAP_PROFILE_ALL)
WRAPPER(on_start_new, start_through, WRAP_START_NEW)
WRAPPER(on_start_joinable, start_through, WRAP_START_JOINABLE)
WRAPPER(on_use_tool, use_through, WRAP_USE_TOOL)
WRAPPER(on_set_events, change_through, WRAP_SET_EVENTS)
WRAPPER(on_register_callback, change_through, WRAP_REGISTER_CALLBACK)
WRAPPER(on_clear_tool, change_through, WRAP_CLEAR_TOOL)
WRAPPER(on_free_tool, change_through, WRAP_FREE_TOOL)

static const struct {
    const char *module; /* NULL for sys.monitoring, which is not in sys.modules */
    const char *name;
    vectorcallfunc wrapper;
} wraps[WRAP_COUNT] = {
    [WRAP_EXIT] = {"posix", "_exit", on_exit_now},
    [WRAP_EXECV] = {"posix", "execv", on_execv},
    [WRAP_EXECVE] = {"posix", "execve", on_execve},
    [WRAP_AUDIT] = {"sys", "addaudithook", on_audit},
    [WRAP_TRACE] = {"sys", "settrace", on_trace},
    [WRAP_TRACE_ALL] = {"sys", "_settraceallthreads", on_trace_all},
    [WRAP_PROFILE] = {"sys", "setprofile", on_profile},
    [WRAP_PROFILE_ALL] = {"sys", "_setprofileallthreads", on_profile_all},
    [WRAP_START_NEW] = {"_thread", "start_new_thread", on_start_new},
    [WRAP_START_JOINABLE] = {"_thread", "start_joinable_thread", on_start_joinable},
    [WRAP_USE_TOOL] = {NULL, "use_tool_id", on_use_tool},
    [WRAP_SET_EVENTS] = {NULL, "set_events", on_set_events},
    [WRAP_REGISTER_CALLBACK] = {NULL, "register_callback", on_register_callback},
    [WRAP_CLEAR_TOOL] = {NULL, "clear_tool_id", on_clear_tool},
    [WRAP_FREE_TOOL] = {NULL, "free_tool_id", on_free_tool},
};

/* One that the program has replaced, or that this version lacks, is passed over. */
static void wrap_one(struct interp *interp, enum wrap wrap)
{
    PyObject *module = wraps[wrap].module ? interp_loaded_module(wraps[wrap].module)
                                          : PySys_GetObject("monitoring");
    PyObject *function = module && PyModule_Check(module)
                             ? PyDict_GetItemString(PyModule_GetDict(module), wraps[wrap].name)
                             : NULL;
    PyCFunctionObject *fields = function ? VMT_AS(PyCFunctionObject, function) : NULL;

    if (!function || !Py_IS_TYPE(function, &PyCFunction_Type) || fields->m_self != module ||
        strcmp(fields->m_ml->ml_name, wraps[wrap].name) != 0)
        return;
    if (!originals[wrap].definition) {
        originals[wrap].definition = fields->m_ml;
        originals[wrap].call = fields->vectorcall;
        originals[wrap].flagged = *fields->m_ml;
        originals[wrap].flagged.ml_flags |= METH_COEXIST;
    }
    if (fields->m_ml != originals[wrap].definition || fields->vectorcall != originals[wrap].call)
        return;
    VMT_PUBLISH(fields->m_ml, &originals[wrap].flagged);
    VMT_PUBLISH(fields->vectorcall, wraps[wrap].wrapper);
    interp->wrapped[wrap] = Py_NewRef(function);
}

static void restore_one(struct interp *interp, enum wrap wrap)
{
    PyCFunctionObject *fields = VMT_AS(PyCFunctionObject, interp->wrapped[wrap]);

    VMT_PUBLISH(fields->vectorcall, originals[wrap].call);
    VMT_PUBLISH(fields->m_ml, originals[wrap].definition);
    Py_CLEAR(interp->wrapped[wrap]);
}

static void set_range(struct interp *interp, enum wrap first, enum wrap last, bool on)
{
    for (enum wrap wrap = first; wrap <= last; wrap++) {
        if (on && !interp->wrapped[wrap])
            wrap_one(interp, wrap);
        else if (!on && interp->wrapped[wrap])
            restore_one(interp, wrap);
    }
}

void wraps_set(struct interp *interp, bool exits, bool threads)
{
    set_range(interp, WRAP_EXIT, WRAP_EXECVE, exits);
    set_range(interp, WRAP_AUDIT, WRAP_PROFILE_ALL, exits && vmt_light_is_asked());
    set_range(interp, WRAP_START_NEW, WRAP_START_JOINABLE,
              threads || (interp->has_regions && !interp->ended));
}

/* The first stays while we change our tool, so that another thread's request waits for the lock. */
void wraps_watch_tools(struct interp *interp, bool on)
{
    set_range(interp, WRAP_USE_TOOL, WRAP_USE_TOOL,
              on || (!interp->ended && (interp->shared.asked || interp->shared.watched)));
    set_range(interp, WRAP_SET_EVENTS, WRAP_FREE_TOOL, on);
}
