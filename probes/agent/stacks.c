#include "agent/stacks.h"

#include "agent/threads.h"

/* A thread's name is read for its first hits, in which `threading` learns of it, and then for one
 * in so many. */
#define NAME_EVERY 256

static uint32_t thread_record(struct vmt_writer *writer)
{
    struct vmt_row_entry entry = {.key = stacks_thread_key()};

    if (!(writer->row_wants & VMT_WANT(BY_THREAD)))
        return 0;
    entry.answer = vmt_rows_answer(writer, entry.key);
    if (!entry.answer) {
        entry.answer = vmt_rows_thread((uintptr_t)entry.key.where);
        vmt_rows_remember(writer, entry, true);
    }
    return (uint32_t)entry.answer;
}

uint32_t stacks_context(const struct vmt_hit *hit)
{
    struct vmt_writer *writer = hit->desk->writer;
    uint32_t call = 0;

    if (!(writer->row_wants & VMT_WANT(BY_STACK)))
        return writer->row_wants & VMT_WANT(BY_THREAD) ? thread_record(writer) : 0;
    if (hit->frame && hit->is_announced && writer->stacks)
        call = stacks_known_call(writer, hit->frame);
    return call ? call : vmt_stacks_find(writer, hit, thread_record(writer));
}

struct vmt_frame vmt_host_frame(const struct vmt_hit *hit)
{
    struct vmt_frame frame;

    if (!hit->frame)
        return (struct vmt_frame){0};
    /* Offsets are even, so a line that was given is never taken for one. */
    frame = stacks_describe(hit->frame, hit->place == NO_PLACE ? 2 * hit->line + 1 : hit->place);
    if (!hit->is_announced)
        frame.address = NULL;
    return frame;
}

void vmt_host_visit_callers(const struct vmt_hit *hit,
                            bool (*visit)(const struct vmt_hit *caller, void *context),
                            void *context)
{
    const struct frame *frame = hit->frame ? hit->frame->previous : frame_on_top();

    for (; (frame = frame_first_visible(frame)); frame = frame->previous) {
        struct vmt_hit caller = hit_in(hit->interp, frame);

        caller.desk = hit->desk;
        caller.is_announced = hit->is_announced && !frame_is_at_yield(frame);
        if (!visit(&caller, context))
            return;
    }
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

void stacks_learn_name(struct interp *interp)
{
    struct thread *thread = thread_here(interp);
    PyObject *raised, *module, *name;
    struct vmt_text_buffer text;

    if (!thread || (++thread->hits > NAME_EVERY && thread->hits % NAME_EVERY) ||
        _Py_IsInterpreterFinalizing(interp->python))
        return;
    raised = PyErr_GetRaisedException();
    module = interp_loaded_module("threading");
    name = module ? find_name(module) : NULL;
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
