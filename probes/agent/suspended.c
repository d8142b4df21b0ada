/* greenlet shows them. With another switcher, as vm/suspended.c explains, they are among the
 * functions whose code has a second reference. */
#include "agent/suspended.h"

#include <search.h>

#include "agent/frames.h"

#define MUTEX_OFFSET 10 /* in an object's header, in a build without a GIL */
#define GENERATIONS 3
#define LINK_FLAGS 3UL

/* CPython's PyGC_Head and struct gc_generation, in a build with a GIL. */
struct link {
    uintptr_t next, previous;
};

struct generation {
    struct link head;
    int threshold, count;
};

struct search {
    PyTypeObject *greenlet;
    const PyGetSetDef *gr_frame;
    bool has_other_switcher;
    bool is_frozen; /* until we meet sys.modules, which any gc.freeze() would have taken */
    bool is_whole;
    void *codes; /* a tree, which holds one reference to each */
};

/* Each has a type of its own in C, with a method of this name. */
static void find_switchers(struct search *search, PyObject *types)
{
    for (Py_ssize_t i = 0; i < Py_SIZE(types); i++) {
        PyTypeObject *type = (PyTypeObject *)PyList_GetItem(types, i);
        PyObject *dict = PyType_GetDict(type);
        PyObject *method = dict ? PyDict_GetItemString(dict, "switch") : NULL;

        if (method && Py_IS_TYPE(method, &PyMethodDescr_Type)) {
            PyObject *getter = PyDict_GetItemString(dict, "gr_frame");

            if (getter && Py_IS_TYPE(getter, &PyGetSetDescr_Type) && !search->greenlet) {
                search->greenlet = type;
                search->gr_frame = VMT_AS(PyGetSetDescrObject, getter)->d_getset;
            } else {
                search->has_other_switcher = true;
            }
        }
        Py_XDECREF(dict);
    }
}

static int compare(const void *a, const void *b)
{
    return ((uintptr_t)a > (uintptr_t)b) - ((uintptr_t)a < (uintptr_t)b);
}

static void note_code(struct search *search, PyObject *code)
{
    if (!tfind(code, &search->codes, compare))
        search->is_whole &= tsearch(Py_NewRef(code), &search->codes, compare) != NULL;
}

/* A greenlet's last field is NULL while it is made. Its getter takes its lock, which a stopped
 * thread would never give up. */
static void note_greenlet(struct search *search, PyObject *object)
{
    PyObject *(*get)(PyObject *, void *) = search->gr_frame->get;
    PyObject *top;

    if (!((void **)((char *)object + VMT_AS(PyTypeObject, search->greenlet)->tp_basicsize))[-1])
        return;
    if ((abi_is_free_threaded() && ((uint8_t *)object)[MUTEX_OFFSET]) ||
        !(top = get(object, search->gr_frame->closure))) {
        search->is_whole = false;
        return;
    }
    for (const struct frame *frame = top == Py_None ? NULL
                                                    : (void *)VMT_AS(PyFrameObject, top)->f_frame;
         (frame = frame_first_visible(frame)); frame = frame->previous)
        note_code(search, frame_code(frame));
    Py_DECREF(top);
}

static int note_object(PyObject *object, void *context)
{
    struct search *search = context;

    search->is_frozen = search->is_frozen && object != PyImport_GetModuleDict();
    if (search->has_other_switcher && PyFunction_Check(object)) {
        PyObject *code = PyFunction_GetCode(object);

        if (code && *(uint32_t *)code != 1)
            note_code(search, code);
    } else if (search->greenlet && PyType_IsSubtype(Py_TYPE(object), search->greenlet)) {
        note_greenlet(search, object);
    }
    return search->is_whole;
}

static struct link *after(const struct link *link)
{
    return (struct link *)(link->next & ~LINK_FLAGS);
}

static void search_generation(const struct generation *generation, struct search *search)
{
    struct link *link = after(&generation->head);

    while (link != &generation->head && note_object((PyObject *)(link + 1), search))
        link = after(link);
}

/* PyUnstable_GC_VisitObjects() would write to every object's reference count, which a forked worker
 * pays for with a copy of its parent's heap, and on 3.12 it leaves out what is frozen. The newest
 * object leads to the first generation. Some versions point to it after the third. */
static void search_generations(struct search *search)
{
    PyObject *newest = Py_BuildValue("[]");
    const struct generation *first;
    const void *const *frozen;

    search->is_whole = newest != NULL;
    if (!newest)
        return;
    first = (const void *)after((struct link *)newest - 1);
    frozen = (const void *)(first + GENERATIONS);
    for (int i = 0; i < GENERATIONS; i++)
        search_generation(first + i, search);
    search_generation((const void *)(frozen + (*frozen == first)), search);
    Py_DECREF(newest);
}

/* Without a GIL there are no such lists, and nothing visits what is frozen. Nor is a frame's
 * reference counted, and to update every function instead would stop the world twice for each. */
static void search_heap(struct search *search)
{
    bool has_other_switcher = search->has_other_switcher;

    search->has_other_switcher = false;
    search->is_frozen = true;
    if (search->greenlet)
        PyUnstable_GC_VisitObjects(note_object, search);
    search->is_whole &= !has_other_switcher && !search->is_frozen;
}

bool suspended_update(struct interp *interp, bool (*update)(struct interp *interp, PyObject *code))
{
    PyObject *types = PyObject_CallMethod((PyObject *)&PyBaseObject_Type, "__subclasses__", NULL);
    struct search search = {.is_whole = true};

    if (!types)
        return false;
    find_switchers(&search, types);
    if (search.greenlet || search.has_other_switcher)
        (abi_is_free_threaded() ? search_heap : search_generations)(&search);
    while (search.codes) {
        PyObject *code = *(PyObject **)search.codes;

        tdelete(code, &search.codes, compare);
        search.is_whole &= !PyErr_Occurred() && update(interp, code);
        Py_DECREF(code);
    }
    Py_DECREF(types);
    return search.is_whole;
}
