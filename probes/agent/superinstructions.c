#include "agent/superinstructions.h"

#include <search.h>

#include "agent/frames.h"

#define RECENT 8192

/* It holds no references, so a watcher takes out the code that is freed. */
struct split_code {
    void *tree;
    const PyObject *recent[RECENT]; /* some of the same, by version */
    int watcher;
    PyObject *disable; /* sys.monitoring's, which is immortal */
};

enum { LOAD_CONST = 100, LOAD_FAST = 124, STORE_FAST = 125 };

static const struct {
    uint8_t first, second, joined;
} pairs[] = {
    {LOAD_CONST, LOAD_FAST, 84},  {LOAD_FAST, LOAD_CONST, 86},   {LOAD_FAST, LOAD_FAST, 88},
    {STORE_FAST, LOAD_FAST, 154}, {STORE_FAST, STORE_FAST, 158},
};

static int compare(const void *a, const void *b)
{
    return ((uintptr_t)a > (uintptr_t)b) - ((uintptr_t)a < (uintptr_t)b);
}

static const PyObject **recent_of(struct split_code *list, const PyObject *code)
{
    return &list->recent[VMT_AS(PyCodeObject, code)->co_version % RECENT];
}

PyObject *superinstructions_note(struct interp *interp, PyObject *code)
{
    struct split_code *list = interp->split_code;
    const PyObject **recent = PyCode_Check(code) ? recent_of(list, code) : NULL;

    if (!recent || (*recent != code && !tsearch(code, &list->tree, compare)))
        return Py_None;
    *recent = code;
    return list->disable;
}

static int on_code(unsigned event, PyCodeObject *code)
{
    const struct interp *interp = event == PY_CODE_EVENT_DESTROY ? interp_here() : NULL;

    if (interp && interp->split_code && tdelete(code, &interp->split_code->tree, compare))
        *recent_of(interp->split_code, (PyObject *)code) = NULL;
    return 0;
}

static void note_running_code(struct interp *interp)
{
    for (PyThreadState *thread = PyInterpreterState_ThreadHead(interp->python); thread;
         thread = PyThreadState_Next(thread)) {
        for (const struct frame *frame = frame_on_top_of(thread); frame; frame = frame->previous) {
            if (FRAME_FIELD(uint8_t, frame, owner) < OWNED_BY_INTERPRETER)
                superinstructions_note(interp, frame_code(frame));
        }
    }
}

bool superinstructions_begin(struct interp *interp, uint32_t events)
{
    struct split_code *list = superinstructions_are_split(events) ? calloc(1, sizeof(*list)) : NULL;
    PyObject *monitoring = list ? PySys_GetObject("monitoring") : NULL;

    if (!monitoring || !(list->disable = PyObject_GetAttrString(monitoring, "DISABLE")) ||
        (list->watcher = PyCode_AddWatcher(on_code)) < 0) {
        PyErr_Clear();
        free(list);
        return false;
    }
    interp->split_code = list;
    note_running_code(interp);
    return true;
}

/* As CPython does when it makes the code. Only the compiled form tells an instruction from a
 * cache entry, and only the running form shows what another tool has instrumented. */
static void join_pairs(PyObject *code)
{
    PyObject *bytes = PyCode_GetCode((PyCodeObject *)code);
    const uint8_t *compiled = bytes ? (uint8_t *)PyBytes_AsString(bytes) : NULL;
    /* The bytecode that runs follows the code object's fields. */
    uint8_t *running = (uint8_t *)code + VMT_AS(PyTypeObject, &PyCode_Type)->tp_basicsize;

    for (Py_ssize_t at = 0, next = CODE_UNIT; bytes && next < Py_SIZE(bytes);
         at = next, next += CODE_UNIT) {
        if (running[at] != compiled[at] || running[next] != compiled[next])
            continue;
        for (size_t i = 0; i < sizeof(pairs) / sizeof(*pairs); i++) {
            if (compiled[at] == pairs[i].first && compiled[next] == pairs[i].second)
                running[at] = pairs[i].joined;
        }
    }
    Py_XDECREF(bytes);
    PyErr_Clear();
}

void superinstructions_end(struct interp *interp,
                           bool (*update)(struct interp *interp, PyObject *code))
{
    struct split_code *list = interp->split_code;

    if (!list)
        return;
    while (list->tree) {
        PyObject *code = Py_NewRef(*(PyObject **)list->tree);

        tdelete(code, &list->tree, compare);
        if (update && update(interp, code))
            join_pairs(code);
        Py_DECREF(code);
    }
    interp->split_code = NULL;
    PyCode_ClearWatcher(list->watcher);
    PyErr_Clear();
    free(list);
}
