#include "agent/hits.h"

#include "agent/stacks.h"
#include "agent/threads.h"
#include "agent/wakeup.h"
#include "python/host.h"
#include "python/lines.h"
#include "python/names.h"
#include "runtime/fire.h"
#include "runtime/wants.h"

/* NULL if an extension has given us something else. */
static const PyCodeObject *fields_of(const struct vmt_hit *hit)
{
    return hit->code && PyCode_Check(hit->code) ? VMT_AS(PyCodeObject, hit->code) : NULL;
}

/* A class is known by its version, which spares spelling its name. */
static uint32_t detail_of(const struct vmt_hit *hit)
{
    struct vmt_row_entry entry = {.key = {.where = hit->subject, .slot = VMT_CACHED_LABEL}};

    if (hit->label || !PyType_Check(hit->subject))
        return vmt_rows_detail(hit);
    entry.key.version = VMT_AS(PyTypeObject, hit->subject)->tp_version_tag;
    entry.value = vmt_rows_cached(hit->state->writer, entry.key);
    if (!entry.value) {
        entry.value = vmt_rows_detail(hit);
        vmt_rows_remember(hit->state->writer, entry, false);
    }
    return (uint32_t)entry.value;
}

__u64 *hit_add(const struct vmt_hit *hit, uint32_t slot, uint64_t weight)
{
    struct vmt_writer *writer = hit->state->writer;
    __u64 *row = NULL;

    if (!writer || !weight)
        return NULL;
    if (writer->row_wants) {
        struct vmt_row_key key = {
            .where = hit->code,
            .version = fields_of(hit) ? fields_of(hit)->co_version : 0,
            .slot = slot,
            .region = writer->row_region,
            .context = stacks_context(hit),
        };

        /* Offsets are even, so a line that was given is never taken for one. */
        if (writer->row_wants & VMT_WANT(BY_LINE))
            key.where = (const char *)hit->code +
                        (hit->place == NO_PLACE ? 2L * hit->line + 1 : (long)hit->place);
        if (writer->row_wants & VMT_WANT(BY_DETAIL) && (hit->label || hit->subject))
            key.detail = detail_of(hit);
        row = vmt_rows_count_of(writer, key, hit);
        vmt_rows_add(row, weight);
    }
    ((__u64 *)writer->counts)[slot] += weight;
    return row;
}

static void fire_place(const struct vmt_hit *hit, vmt_place_probe *probe)
{
    char file_bytes[1024], name_bytes[512];
    struct vmt_text_buffer file = VMT_TEXT(file_bytes), name = VMT_TEXT(name_bytes);

    vmt_host_add_file(hit, &file);
    vmt_host_add_str(&name, fields_of(hit)->co_name);
    probe(vmt_text_end(&file), vmt_text_end(&name), vmt_host_line(hit));
}

/* The probes of provider `python` that an event stands for. */
static void fire_documented(const struct vmt_hit *hit, uint32_t event)
{
    if (event & VMT_EVENTS_OF_FUNCTION_ENTRY && vmt_raised(VMT_SEMAPHORE_FUNCTION_ENTRY))
        fire_place(hit, vmt_fire_function__entry);
    else if (event & VMT_EVENTS_OF_FUNCTION_RETURN && vmt_raised(VMT_SEMAPHORE_FUNCTION_RETURN))
        fire_place(hit, vmt_fire_function__return);
    else if (event == VMT_WANT(LINE) && vmt_raised(VMT_SEMAPHORE_LINE))
        fire_place(hit, vmt_fire_line);
}

void hit_prepare(struct vmt_hit *hit)
{
    if (VMT_WANTED(&hit->interp->shared.counting, BY_THREAD))
        stacks_learn_name(hit->interp);
    hit_prepare_in_allocator(hit);
}

void hit_prepare_in_allocator(struct vmt_hit *hit)
{
    hit->state = writer_state_here(hit->interp);
    if (!hit->announced && hit->state->writer && hit->state->writer->row_wants & VMT_WANT(BY_STACK))
        stacks_locate(hit);
}

void hit_fire(const struct vmt_hit *hit, enum vmt_probe probe)
{
    if (vmt_raised(probe))
        vmt_fire(hit, probe, hit->offset, hit->number);
}

void hit_report(struct vmt_hit *hit, enum vmt_probe probe, bool counted)
{
    hit_prepare(hit);
    hit_add(hit, VMT_SLOT(probes) + probe, counted);
    hit_fire(hit, probe);
    if (hit->interp->shared.probed & 1U << probe && fields_of(hit))
        fire_documented(hit, 1U << probe);
}

void vmt_host_add_here(uint32_t slot, uint64_t weight)
{
    struct vmt_hit hit = hit_here(interp_here());

    hit_prepare(&hit);
    hit_add(&hit, slot, weight);
    wakeup_poll(hit.interp);
}

bool vmt_host_has_code(const struct vmt_hit *hit)
{
    return hit->code != NULL;
}

int vmt_host_first_line(const struct vmt_hit *hit)
{
    return fields_of(hit) ? fields_of(hit)->co_firstlineno : 0;
}

int vmt_host_line(const struct vmt_hit *hit)
{
    /* A thread that could get no state of its own must not share the decoded tables. */
    bool is_own = hit->state != &hit->interp->writer_state || !hit->interp->per_thread;
    struct _vmtally_lines *none = NULL;
    int line;

    if (hit->place == NO_PLACE || !fields_of(hit))
        return hit->line;
    line = vmt_line_of(is_own ? &hit->state->lines : &none, (PyCodeObject *)hit->code,
                       hit->place / CODE_UNIT);
    vmt_lines_forget(&none);
    return line;
}

void vmt_host_add_file(const struct vmt_hit *hit, struct vmt_text_buffer *text)
{
    if (fields_of(hit))
        vmt_host_add_str(text, fields_of(hit)->co_filename);
    else if (hit->code)
        vmt_text_add(text, "<extension>");
}

void vmt_host_add_function(const struct vmt_hit *hit, struct vmt_text_buffer *text)
{
    if (fields_of(hit))
        vmt_host_add_str(text, fields_of(hit)->co_qualname);
    else if (hit->code)
        vmt_add_name(text, hit->code);
}

void vmt_host_add_detail(const struct vmt_hit *hit, struct vmt_text_buffer *text)
{
    if (hit->label)
        vmt_text_add(text, hit->label);
    else if (hit->subject && hit->subject_is_key && PyUnicode_Check(hit->subject))
        vmt_host_add_str(text, hit->subject);
    else if (hit->subject)
        vmt_add_name(text, hit->subject);
}

void vmt_host_add_str(struct vmt_text_buffer *text, PyObject *str)
{
    Py_ssize_t length = PyUnicode_GetLength(str);

    for (Py_ssize_t i = 0; i < length; i++)
        vmt_text_add_character(text, PyUnicode_ReadChar(str, i));
}
