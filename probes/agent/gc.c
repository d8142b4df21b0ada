#include "agent/watch.h"

#include "agent/hits.h"
#include "agent/poll.h"
#include "agent/replace.h"
#include "agent/threads.h"
#include "python/host.h"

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

    hit.number = vmt_now_ns() - interp->gc.started_ns;
    hit_prepare(&hit);
    if (VMT_WANTED(&interp->shared.counting, GC)) {
        hit_add(&hit, VMT_GC_SLOT(generation, collections), 1);
        hit_add(&hit, VMT_GC_SLOT(generation, collected), collected);
        hit_add(&hit, VMT_GC_SLOT(generation, pause_ns), hit.number);
        hit_add(&hit, VMT_GC_SLOT(generation, pauses_under_10us) + vmt_bucket_of(hit.number), 1);
    }
    hit.label = labels[generation];
    vmt_hit_fire(&hit, VMT_PROBE_GC_PAUSE);
    if (vmt_raised(VMT_SEMAPHORE_GC_DONE))
        vmt_fire_gc_done(collected);
}

/* By identity: list.index() would run the __eq__ of the program's own callbacks. -1 if absent. */
static Py_ssize_t index_in(PyObject *list, const PyObject *callback)
{
    Py_ssize_t index = list ? Py_SIZE(list) - 1 : -1;

    while (index >= 0 && PyList_GetItem(list, index) != callback)
        index--;
    return index;
}

static bool has_callback(const struct interp *interp)
{
    return index_in(interp->gc.list, interp->gc.callback) >= 0;
}

/* A program can take our callback out of the list, and nothing tells us. So we keep one object,
 * the sentinel, in the youngest generation, where the next collection must traverse it. */
static int traverse_sentinel(PyObject *sentinel, void *visit, void *context)
{
    const struct interp *interp = interp_here();

    (void)sentinel, (void)visit, (void)context;
    if (interp && interp->gc.list && interp->shared.asked && !has_callback(interp))
        vmt_block_note_disturbance(VMT_WANTS_OF(VMT_WANT(GC)));
    return 0;
}

/* One that has been frozen is traversed no more, and without a GIL it cannot be thawed. */
static void renew_sentinel(struct interp *interp)
{
    static PyType_Slot slots[] = {{Py_tp_traverse, traverse_sentinel}, {0}};
    static PyType_Spec spec = {
        .name = "vmtally.sentinel",
        .flags = Py_TPFLAGS_HAVE_GC | Py_TPFLAGS_IMMUTABLETYPE | Py_TPFLAGS_DISALLOW_INSTANTIATION,
        .slots = slots,
    };
    PyObject *old = interp->gc.sentinel;
    PyObject *type = old ? Py_NewRef((PyObject *)Py_TYPE(old)) : PyType_FromSpec(&spec);
    PyObject *sentinel = type ? PyType_GenericAlloc((PyTypeObject *)type, 0) : NULL;

    Py_XDECREF(type);
    PyErr_Clear();
    if (!sentinel)
        return;
    /* Another thread's collection uses the sentinel, once our callback is in. */
    if (interp->gc.list)
        interp_stop_threads(interp);
    interp->gc.sentinel = sentinel;
    if (interp->gc.list)
        interp_resume_threads(interp);
    Py_XDECREF(old);
}

static PyObject *freeze(PyObject *module, PyObject *unused);
static struct replacement freezing = {"gc", "freeze", freeze};

static PyObject *freeze(PyObject *module, PyObject *unused)
{
    PyObject *result = freezing.original(module, unused);
    struct interp *interp = interp_here();

    vmt_host_lock();
    if (result && interp && interp->gc.list)
        renew_sentinel(interp);
    vmt_host_unlock();
    return result;
}

static void make_sentinel_young(const struct interp *interp)
{
    if (interp->gc.list) {
        PyObject_GC_UnTrack(interp->gc.sentinel);
        PyObject_GC_Track(interp->gc.sentinel);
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
        interp->gc.started_ns = vmt_now_ns();
        return Py_None;
    }
    generation = item(args[1], "generation");
    if (interp->gc.started_ns && generation < VMT_GENERATIONS)
        end_collection(interp, generation, item(args[1], "collected"));
    interp->gc.started_ns = 0;
    make_sentinel_young(interp);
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

    renew_sentinel(interp);
    list = interp->gc.sentinel ? find_callbacks() : NULL;
    if (!interp->gc.callback)
        interp->gc.callback = list ? interp_new_callback(interp, on_collection, 0) : NULL;
    interp->gc.started_ns = 0;
    if (list && interp->gc.callback && PyList_Append(list, interp->gc.callback) == 0)
        interp->gc.list = Py_NewRef(list);
    Py_XDECREF(list);
}

/* Takes itself out, and calls the callback that moves into its place, which CPython would skip. */
static PyObject *leave_list(PyObject *self, PyObject *const *args, size_t nargsf, PyObject *names)
{
    PyObject *list = find_callbacks(), *next = NULL, *result;
    Py_ssize_t index = index_in(list, self);

    if (index >= 0 && PySequence_DelItem(list, index) == 0)
        next = PySequence_GetItem(list, index);
    PyErr_Clear();
    result = next ? PyObject_Vectorcall(next, args, nargsf, names) : Py_None;
    Py_XDECREF(next);
    Py_XDECREF(list);
    return result;
}

/* A collection may be going through the list just now, so only its last entry can safely go. */
static void remove_callback(struct interp *interp)
{
    Py_ssize_t index = index_in(interp->gc.list, interp->gc.callback);

    if (interp->gc.callback)
        VMT_PUBLISH(((struct callback *)interp->gc.callback)->call, leave_list);
    if (index >= 0 && index == Py_SIZE(interp->gc.list) - 1)
        PySequence_DelItem(interp->gc.list, index);
    Py_CLEAR(interp->gc.list);
    Py_CLEAR(interp->gc.callback);
    if (interp->ended)
        Py_CLEAR(interp->gc.sentinel);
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
    bool was_on = interp->gc.list;

    if (!on || (interp->gc.list && is_taken_out(interp)))
        remove_callback(interp);
    if (on && !interp->gc.list)
        add_callback(interp);
    replace_add_users(&freezing, (interp->gc.list != NULL) - was_on);
    PyErr_Clear();
    return !on || interp->gc.list;
}
