/* From 3.14 there are watchers. Before, we stand in for Context.run(), with which asyncio runs each
 * step of a task. Its definition is the whole process's. */
#include "agent/watch.h"

#include "agent/replace.h"
#include "agent/threads.h"

static struct replacement run;

static int on_switch(unsigned event, PyObject *context)
{
    struct interp *interp = interp_here();

    (void)event, (void)context;
    if (interp)
        threads_follow_context(interp);
    return 0;
}

static PyObject *run_in(PyObject *context, PyObject *const *args, size_t nargs, PyObject *names)
{
    PyObject *result;

    if (!nargs)
        return ((vectorcallfunc)(void (*)(void))run.original)(context, args, nargs, names);
    if (PyContext_Enter(context))
        return NULL;
    on_switch(0, context);
    result = PyObject_Vectorcall(args[0], args + 1, nargs - 1, names);
    if (PyContext_Exit(context))
        Py_CLEAR(result);
    on_switch(0, context);
    return result;
}

static void find_run(void)
{
    PyObject *dict = PyType_GetDict(&PyContext_Type);
    PyObject *method = dict ? PyDict_GetItemString(dict, "run") : NULL;

    if (method && Py_IS_TYPE(method, &PyMethodDescr_Type))
        run.definition = VMT_AS(PyMethodDescrObject, method)->d_method;
    run.ours = _PyCFunction_CAST(run_in);
    Py_XDECREF(dict);
}

static void stand_in(bool on)
{
    if (!run.definition)
        find_run();
    replace_add_users(&run, on ? 1 : -1);
}

static void set_watcher(struct interp *interp, bool on)
{
    interp_stop_threads(interp);
    if (on)
        interp->contexts.watcher = PyContext_AddWatcher(on_switch);
    else if (interp->contexts.watcher != NO_ID)
        PyContext_ClearWatcher(interp->contexts.watcher);
    interp_resume_threads(interp);
}

void contexts_watch(struct interp *interp, bool on)
{
    if (on == interp->contexts.on)
        return;
    interp->contexts.on = on;
    if (PyContext_AddWatcher)
        set_watcher(interp, on);
    else
        stand_in(on);
    PyErr_Clear();
}
