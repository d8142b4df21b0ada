#include "agent/hits.h"

#include "agent/stacks.h"
#include "agent/threads.h"
#include "agent/wakeup.h"
#include "python/lines.h"
#include "runtime/light.h"

/* A thread's name is read for its first hits, in which `threading` learns of it, and then for one
 * in so many. */
#define NAME_EVERY 256

static __u64 *add_to_row(const struct vmt_hit *hit, uint32_t slot, uint64_t weight)
{
    struct vmt_writer *writer = hit->state->writer;
    int64_t began_ns = vmt_light_begin_place(writer, weight);
    const struct vmt_row_key key = {
        .where = (const char *)hit->code + hit_place(hit),
        .version = vmt_hit_code(hit) ? vmt_hit_code(hit)->co_version : 0,
        .slot = slot,
        .context = stacks_context(hit),
    };
    __u64 *row = vmt_hit_row(writer, hit, key);

    vmt_rows_add(row, weight);
    vmt_light_end_place(writer, slot, row, began_ns);
    return row;
}

__u64 *hit_add(const struct vmt_hit *hit, uint32_t slot, uint64_t weight)
{
    struct vmt_writer *writer = hit->state->writer;
    __u64 *row = NULL;

    if (!writer || !weight)
        return NULL;
    if (writer->row_wants)
        row = vmt_light_repeat(writer, slot, weight) ?: add_to_row(hit, slot, weight);
    ((__u64 *)writer->counts)[slot] += weight;
    return row;
}

/* threading._active[get_ident()]._name, without running the class's __getattribute__(). */
static PyObject *find_name(PyObject *module)
{
    PyObject *active = PyDict_GetItemString(PyModule_GetDict(module), "_active");
    PyObject *ident = PyLong_FromUnsignedLongLong(PyThread_get_thread_ident());
    PyObject *thread =
        active && ident && PyDict_Check(active) ? PyDict_GetItemWithError(active, ident) : NULL;
    PyObject *attribute = thread ? Py_BuildValue("s", "_name") : NULL;
    PyObject *name = attribute ? PyObject_GenericGetAttr(thread, attribute) : NULL;

    Py_XDECREF(attribute);
    Py_XDECREF(ident);
    return name;
}

/* It can block, so it comes before writer_state_here(). */
static void learn_thread_name(struct interp *interp)
{
    struct thread *thread = thread_here(interp);
    PyObject *raised, *module, *name;
    struct vmt_text_buffer text;
    struct writer_state *state;

    if (!thread || (++thread->hits > NAME_EVERY && thread->hits % NAME_EVERY) ||
        _Py_IsInterpreterFinalizing(interp->python))
        return;
    raised = PyErr_GetRaisedException();
    state = writer_state_here(interp);
    state->is_allocating = true;
    module = interp_loaded_module("threading");
    name = module ? find_name(module) : NULL;
    state->is_allocating = false;
    text = VMT_TEXT(thread->name);
    if (name && PyUnicode_Check(name))
        vmt_host_add_str(&text, name);
    else if (_PyOS_IsMainThread())
        vmt_text_add(&text, "MainThread");
    if (text.length)
        vmt_text_end(&text);
    Py_XDECREF(name);
    PyErr_SetRaisedException(raised);
}

void vmt_host_add_thread_name(const struct vmt_hit *hit, struct vmt_text_buffer *text)
{
    const struct thread *thread = pthread_getspecific(threads_key);

    while (thread && thread->interp != hit->interp)
        thread = thread->sibling;
    if (thread)
        vmt_text_add(text, thread->name);
}

void hit_prepare(struct vmt_hit *hit)
{
    if (VMT_WANTED(&hit->interp->shared.counting, BY_THREAD))
        learn_thread_name(hit->interp);
    hit_prepare_in_allocator(hit);
}

void hit_prepare_in_allocator(struct vmt_hit *hit)
{
    hit->state = writer_state_here(hit->interp);
    if (!hit->announced && hit->state->writer && hit->state->writer->row_wants & VMT_WANT(BY_STACK))
        stacks_locate(hit);
}

void hit_report(struct vmt_hit *hit, enum vmt_probe probe, bool counted)
{
    hit_prepare(hit);
    hit_add(hit, VMT_SLOT(probes) + probe, counted ? hit_weight(hit->interp, probe) : 0);
    vmt_hit_fire(hit, probe);
    if (hit->interp->shared.probed & 1U << probe)
        vmt_hit_fire_python(hit, probe);
}

void vmt_host_add_here(uint32_t slot, uint64_t weight)
{
    struct vmt_hit hit = hit_here(interp_here());

    hit_prepare(&hit);
    hit_add(&hit, slot, weight);
    wakeup_poll(hit.interp);
}

int vmt_host_line(const struct vmt_hit *hit)
{
    /* A thread that could get no state of its own must not share the decoded tables. */
    bool is_own =
        !hit->is_sample && (hit->state != &hit->interp->writer_state || !hit->interp->per_thread);

    if (hit->place == NO_PLACE || !vmt_hit_code(hit))
        return hit->line;
    return vmt_line_of(is_own ? &hit->state->lines : NULL, (PyCodeObject *)hit->code,
                       hit->place / CODE_UNIT);
}

void vmt_host_add_str(struct vmt_text_buffer *text, PyObject *str)
{
    Py_ssize_t length = PyUnicode_GetLength(str);

    for (Py_ssize_t i = 0; i < length; i++)
        vmt_text_add_character(text, PyUnicode_ReadChar(str, i));
}
