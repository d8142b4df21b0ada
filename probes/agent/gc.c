#include "agent/gc.h"

#include "agent/hits.h"
#include "agent/poll.h"
#include "agent/threads.h"

static long item(PyObject *info, const char *key)
{
    PyObject *value = PyDict_GetItemString(info, key);
    long number = value && PyLong_Check(value) ? PyLong_AsLong(value) : 0;

    PyErr_Clear();
    return number < 0 ? 0 : number;
}

static void end_collection(struct interp *interp, long generation, long collected)
{
    static const char *const labels[VMT_GENERATIONS] = {"generation 0", "generation 1",
                                                        "generation 2"};
    struct vmt_hit hit = hit_here(interp);

    hit.number = abi_now_ns() - interp->gc.started_ns;
    hit_prepare(&hit);
    if (VMT_WANTED(&interp->shared.counting, GC)) {
        hit_add(&hit, VMT_GC_SLOT(generation, collections), 1);
        hit_add(&hit, VMT_GC_SLOT(generation, collected), collected);
        hit_add(&hit, VMT_GC_SLOT(generation, pause_ns), hit.number);
        hit_add(&hit, VMT_GC_SLOT(generation, pauses_under_10us) + vmt_bucket_of(hit.number), 1);
    }
    hit.label = labels[generation];
    hit_fire(&hit, VMT_PROBE_GC_PAUSE);
    if (vmt_raised(VMT_SEMAPHORE_GC_DONE))
        vmt_fire_gc_done(collected);
}

static bool has_callback(const struct interp *interp)
{
    for (Py_ssize_t i = 0; interp->gc.list && i < Py_SIZE(interp->gc.list); i++) {
        if (PyList_GetItem(interp->gc.list, i) == interp->gc.callback)
            return true;
    }
    return false;
}

/* A program can take our callback out of the list, and nothing tells us. So we keep one object,
 * the witness, in the youngest generation, where the next collection must traverse it. */
static int traverse_witness(PyObject *witness, void *visit, void *context)
{
    const struct interp *interp = interp_here();

    (void)witness, (void)visit, (void)context;
    if (interp && interp->gc.list && interp->shared.asked && !has_callback(interp))
        vmt_block_note_disturbance(VMT_WANTS_OF(VMT_WANT(GC)));
    return 0;
}

static PyObject *new_witness(void)
{
    static PyType_Slot slots[] = {{Py_tp_traverse, traverse_witness}, {0}};
    static PyType_Spec spec = {
        .name = "vmtally.witness",
        .flags = Py_TPFLAGS_HAVE_GC | Py_TPFLAGS_IMMUTABLETYPE | Py_TPFLAGS_DISALLOW_INSTANTIATION,
        .slots = slots,
    };
    PyObject *type = PyType_FromSpec(&spec);
    PyObject *witness = type ? PyType_GenericAlloc((PyTypeObject *)type, 0) : NULL;

    Py_XDECREF(type);
    return witness;
}

static void make_witness_young(const struct interp *interp)
{
    if (interp->gc.list) {
        PyObject_GC_UnTrack(interp->gc.witness);
        PyObject_GC_Track(interp->gc.witness);
    }
}

/* The arguments are "start" or "stop", and a dict. */
static PyObject *on_collection(PyObject *self, PyObject *const *args, size_t nargsf,
                               PyObject *names)
{
    struct interp *interp = ((struct callback *)self)->interp;
    long generation;

    (void)names;
    if (PyVectorcall_NARGS(nargsf) != 2 || !PyUnicode_Check(args[0]) || !PyDict_Check(args[1]))
        return Py_None;
    if (PyUnicode_CompareWithASCIIString(args[0], "start") == 0) {
        if (vmt_raised(VMT_SEMAPHORE_GC_START))
            vmt_fire_gc_start((int)item(args[1], "generation"));
        interp->gc.started_ns = abi_now_ns();
        return Py_None;
    }
    generation = item(args[1], "generation");
    if (interp->gc.started_ns && generation < VMT_GENERATIONS)
        end_collection(interp, generation, item(args[1], "collected"));
    interp->gc.started_ns = 0;
    make_witness_young(interp);
    return poll_semaphores(interp);
}

static PyObject *find_callbacks(void)
{
    PyObject *gc = interp_private_module("gc");
    PyObject *list = gc ? PyObject_GetAttrString(gc, "callbacks") : NULL;

    Py_XDECREF(gc);
    return list;
}

static void add_callback(struct interp *interp)
{
    PyObject *list;

    if (!interp->gc.witness)
        interp->gc.witness = new_witness();
    list = interp->gc.witness ? find_callbacks() : NULL;
    if (!interp->gc.callback)
        interp->gc.callback = list ? interp_new_callback(interp, on_collection, 0) : NULL;
    interp->gc.started_ns = 0;
    if (list && interp->gc.callback && PyList_Append(list, interp->gc.callback) == 0)
        interp->gc.list = Py_NewRef(list);
    make_witness_young(interp);
    Py_XDECREF(list);
}

/* By identity: list.remove() would run the __eq__ of the program's own callbacks. */
static void remove_callback(struct interp *interp)
{
    for (Py_ssize_t i = interp->gc.list ? Py_SIZE(interp->gc.list) : 0; i-- > 0;) {
        PyObject *callback = PySequence_GetItem(interp->gc.list, i);

        if (callback == interp->gc.callback)
            PySequence_DelItem(interp->gc.list, i);
        Py_XDECREF(callback);
        PyErr_Clear();
    }
    Py_CLEAR(interp->gc.list);
    Py_CLEAR(interp->gc.callback);
    if (interp->ended)
        Py_CLEAR(interp->gc.witness);
}

static bool is_taken_out(const struct interp *interp)
{
    bool is;

    interp_stop_threads(interp);
    is = !has_callback(interp);
    interp_resume_threads(interp);
    return is;
}

bool gc_watch(struct interp *interp, bool on)
{
    if (!on || (interp->gc.list && is_taken_out(interp)))
        remove_callback(interp);
    if (on && !interp->gc.list)
        add_callback(interp);
    PyErr_Clear();
    return !on || interp->gc.list;
}
