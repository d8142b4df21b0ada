/* As vm/suspended.c explains, they are among the functions whose code has a second reference. */
#include "agent/suspended.h"

#include "agent/abi.h"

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

/* Each has a type of its own in C, with a method of this name. */
static bool has_switcher(void)
{
    PyObject *types = PyObject_CallMethod((PyObject *)&PyBaseObject_Type, "__subclasses__", NULL);
    bool found = false;

    for (Py_ssize_t i = 0; types && !found && i < Py_SIZE(types); i++) {
        PyObject *dict = PyType_GetDict((PyTypeObject *)PyList_GetItem(types, i));
        PyObject *method = dict ? PyDict_GetItemString(dict, "switch") : NULL;

        found = method && Py_IS_TYPE(method, &PyMethodDescr_Type);
        Py_XDECREF(dict);
    }
    Py_XDECREF(types);
    return found;
}

/* Without a GIL, a frame's reference is not counted. */
static int note_if_running(PyObject *object, void *codes)
{
    PyObject *code = PyFunction_Check(object) ? PyFunction_GetCode(object) : NULL;

    return !code || (!abi_is_free_threaded() && *(uint32_t *)code == 1) ||
           PyList_Append(codes, code) == 0;
}

static struct link *after(const struct link *link)
{
    return (struct link *)(link->next & ~LINK_FLAGS);
}

static void search_generation(const struct generation *generation, PyObject *codes)
{
    struct link *link = after(&generation->head);

    while (link != &generation->head && note_if_running((PyObject *)(link + 1), codes))
        link = after(link);
}

/* PyUnstable_GC_VisitObjects() would write to every object's reference count, which a forked worker
 * pays for with a copy of its parent's heap, and on 3.12 it leaves out what is frozen. The newest
 * object, `codes`, leads to the first generation. Some versions point to it after the third. */
static void search_generations(PyObject *codes)
{
    const struct generation *first = (const void *)after((struct link *)codes - 1);
    const void *const *frozen = (const void *)(first + GENERATIONS);

    for (int i = 0; i < GENERATIONS; i++)
        search_generation(first + i, codes);
    search_generation((const void *)(frozen + (*frozen == first)), codes);
}

struct search {
    PyObject *codes;
    bool is_frozen; /* until we meet sys.modules, which any gc.freeze() would have taken */
};

/* Without a GIL there are no such lists, and nothing visits what is frozen. */
static int visit_object(PyObject *object, void *context)
{
    struct search *search = context;

    search->is_frozen &= object != PyImport_GetModuleDict();
    return note_if_running(object, search->codes);
}

bool suspended_update(struct interp *interp, bool (*update)(struct interp *interp, PyObject *code))
{
    struct search search = {.is_frozen = abi_is_free_threaded()};
    bool whole;

    if (!has_switcher())
        return !PyErr_Occurred();
    search.codes = Py_BuildValue("[]");
    if (search.codes && abi_is_free_threaded())
        PyUnstable_GC_VisitObjects(visit_object, &search);
    else if (search.codes)
        search_generations(search.codes);
    whole = search.codes && !PyErr_Occurred();
    for (Py_ssize_t i = 0; whole && i < Py_SIZE(search.codes); i++)
        whole = update(interp, PyList_GetItem(search.codes, i));
    Py_XDECREF(search.codes);
    return whole && !search.is_frozen;
}
