/* CPython calls importlib's _find_and_load() for each import of a module that is not there yet, and
 * -X importtime times those calls. We give that function another vectorcall. */
#include "agent/watch.h"

#include "agent/hits.h"
#include "agent/poll.h"
#include "agent/threads.h"
#include "python/loads.h"

static vectorcallfunc python_call; /* of any Python function */

static bool is_in_importlib(const struct frame *frame)
{
    return frame && vmt_is_importlib(VMT_AS(PyCodeObject, frame_code(frame))->co_filename);
}

/* importlib.import_module() comes this way even for a module that is there. */
static bool is_called_by_importlib(const struct frame *frame)
{
    return is_in_importlib(frame) &&
           !PyUnicode_CompareWithASCIIString(VMT_AS(PyCodeObject, frame_code(frame))->co_name,
                                             "_gcd_import");
}

static void report(struct interp *interp, const struct frame *frame, PyObject *name, int64_t ns)
{
    struct vmt_hit hit;

    while (is_in_importlib(frame) && frame_first_visible(frame->previous))
        frame = frame_first_visible(frame->previous);
    hit = hit_in(interp, frame);
    hit.subject = name;
    hit.subject_is_key = true;
    hit.number = ns;
    hit_prepare(&hit);
    if (VMT_WANTED(&interp->shared.counting, IMPORTS)) {
        hit_add(&hit, VMT_SLOT(import.loads), 1);
        hit_add(&hit, VMT_SLOT(import.load_ns), ns);
    }
    vmt_hit_fire(&hit, VMT_PROBE_IMPORT_LOAD);
    poll_semaphores(interp);
}

static PyObject *load(PyObject *function, PyObject *const *args, size_t nargsf, PyObject *names)
{
    const struct frame *frame = frame_first_visible(frame_on_top());
    struct interp *interp = interp_here();
    struct thread *thread = interp ? thread_here(interp) : NULL;
    int64_t before, began;
    PyObject *module;

    if (!thread || !PyVectorcall_NARGS(nargsf) || is_called_by_importlib(frame))
        return python_call(function, args, nargsf, names);
    before = thread->loads_ns;
    began = vmt_now_ns();
    module = python_call(function, args, nargsf, names);
    report(interp, frame, args[0], vmt_own_time(&thread->loads_ns, before, vmt_now_ns() - began));
    return module;
}

static void hook(struct interp *interp)
{
    PyObject *module = interp_loaded_module("_frozen_importlib");
    PyObject *function =
        module ? PyDict_GetItemString(PyModule_GetDict(module), "_find_and_load") : NULL;

    if (!function || !PyFunction_Check(function))
        return;
    if (!python_call)
        python_call = PyVectorcall_Function(function);
    if (PyVectorcall_Function(function) == python_call) {
        PyFunction_SetVectorcall((PyFunctionObject *)function, load);
        interp->loader = Py_NewRef(function);
    }
}

bool loads_watch(struct interp *interp, bool on)
{
    if (on && !interp->loader)
        hook(interp);
    if (!on && interp->loader) {
        if (PyVectorcall_Function(interp->loader) == load)
            PyFunction_SetVectorcall((PyFunctionObject *)interp->loader, python_call);
        Py_CLEAR(interp->loader);
    }
    return !on || interp->loader;
}
