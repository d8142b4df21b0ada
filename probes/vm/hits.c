// Tells the runtime where a hit is and what it is about.
#include "Python.h"

#include "python/lines.h"
#include "python/names.h"
#include "runtime/rows.h"
#include "vm/hits.h"
#include "vm/stacks.h"

Hit
_PyVmtally_HitHere(PyThreadState *tstate)
{
    _PyInterpreterFrame *frame = _PyThreadState_GetFrame(tstate);
    if (frame == NULL) {
        return (Hit){.tstate = tstate};
    }
    return _PyVmtally_HitAt(tstate, frame, frame->instr_ptr);
}

// 0 unless rows by thread are wanted.
static uint32_t
thread_record(PyThreadState *tstate)
{
    struct _vmtally_thread *thread = VMTALLY_THREAD(tstate);
    if (thread->record == 0 &&
        thread->writer->row_wants & VMT_WANT(BY_THREAD)) {
        thread->record = vmt_rows_thread(tstate->native_thread_id);
    }
    return thread->record;
}

uint32_t
_PyVmtally_ContextOf(const Hit *hit)
{
    struct vmt_writer *writer = VMTALLY_THREAD(hit->tstate)->writer;
    if (!(writer->row_wants & VMT_WANT(BY_STACK))) {
        return thread_record(hit->tstate);
    }
    uint32_t call = 0;
    if (hit->frame != NULL && writer->stacks != NULL) {
        // Only a hit from C code can be in a frame that is not running.
        if (_PyVmtally_IsAtYield(hit->frame)) {
            vmt_stacks_announce(writer, hit->frame);
        }
        call = _PyVmtally_KnownCall(writer, hit->frame);
    }
    return call ? call
                : vmt_stacks_find(writer, hit, thread_record(hit->tstate));
}

inline Py_ALWAYS_INLINE __u64 *
_PyVmtally_RowOf(const Hit *hit, uint32_t slot)
{
    struct vmt_writer *writer = VMTALLY_THREAD(hit->tstate)->writer;
    uint32_t wants = writer->row_wants;
    struct vmt_row_key key = {
        .where =
            wants & VMT_WANT(BY_LINE) ? (const void *)hit->where : hit->code,
        .version = hit->frame ? ((PyCodeObject *)hit->code)->co_version : 0,
        .slot = slot,
        .region = writer->row_region,
    };
    if (wants & (VMT_WANT(BY_STACK) | VMT_WANT(BY_THREAD))) {
        key.context = _PyVmtally_ContextOf(hit);
    }
    if (wants & VMT_WANT(BY_DETAIL) && (hit->label || hit->subject)) {
        // Renaming a type gives it another version.
        uint32_t version = hit->subject && PyType_Check(hit->subject)
                               ? ((PyTypeObject *)hit->subject)->tp_version_tag
                               : 0;
        key.detail =
            (hit->subject && !version) || hit->suffix || hit->label_varies
                ? vmt_rows_detail(hit)
                : vmt_rows_label(writer, hit, hit->label, version);
    }
    return vmt_rows_count_of(writer, key, hit);
}

void
_PyVmtally_AddToRow(const Hit *hit, uint32_t slot, uint64_t weight)
{
    if (VMTALLY_THREAD(hit->tstate)->writer->row_wants != 0) {
        vmt_rows_add(_PyVmtally_RowOf(hit, slot), weight);
    }
}

// NULL if an extension has given us something else.
static PyCodeObject *
code_of(const Hit *hit)
{
    bool is_code = hit->code != NULL && PyCode_Check(hit->code);
    return is_code ? (PyCodeObject *)hit->code : NULL;
}

bool
vmt_host_has_code(const Hit *hit)
{
    return hit->code != NULL;
}

int
vmt_host_first_line(const Hit *hit)
{
    return code_of(hit) ? code_of(hit)->co_firstlineno : 0;
}

struct vmt_frame
vmt_host_frame(const Hit *hit)
{
    if (hit->frame == NULL) {
        return (struct vmt_frame){0};
    }
    return (struct vmt_frame){
        .address = hit->frame,
        .where = hit->where,
        .version = ((PyCodeObject *)hit->code)->co_version,
    };
}

int
vmt_host_line(const Hit *hit)
{
    if (hit->frame == NULL) {
        return hit->line;
    }
    PyCodeObject *code = (PyCodeObject *)hit->code;
    return vmt_line_of(&hit->tstate->interp->vmtally.lines, code,
                       (int)(hit->where - _PyCode_CODE(code)));
}

void
vmt_host_add_str(struct vmt_text_buffer *text, PyObject *str)
{
    Py_ssize_t length = PyUnicode_GET_LENGTH(str);
    const void *data = PyUnicode_DATA(str);
    if (PyUnicode_IS_ASCII(str) && memchr(data, 0, length) == NULL) {
        vmt_text_add_bytes(text, data, length);
        return;
    }
    for (Py_ssize_t i = 0; i < length; i++) {
        vmt_text_add_character(text,
                               PyUnicode_READ(PyUnicode_KIND(str), data, i));
    }
}

void
vmt_host_add_file(const Hit *hit, struct vmt_text_buffer *text)
{
    if (code_of(hit) != NULL) {
        vmt_host_add_str(text, code_of(hit)->co_filename);
    }
    else if (hit->code != NULL) {
        vmt_text_add(text, "<extension>");
    }
}

void
vmt_host_add_function(const Hit *hit, struct vmt_text_buffer *text)
{
    if (code_of(hit) != NULL) {
        vmt_host_add_str(text, code_of(hit)->co_qualname);
    }
    else if (hit->code != NULL) {
        vmt_add_name(text, hit->code);
    }
}

void
vmt_host_add_detail(const Hit *hit, struct vmt_text_buffer *text)
{
    if (hit->label != NULL) {
        vmt_text_add(text, hit->label);
    }
    if (hit->suffix != NULL) {
        vmt_text_add(text, ".");
        vmt_text_add(text, hit->suffix);
    }
    if (hit->subject != NULL) {
        vmt_text_add(text, hit->label != NULL ? " " : "");
        if (hit->subject_is_key && PyUnicode_Check(hit->subject)) {
            vmt_host_add_str(text, hit->subject);
        }
        else {
            vmt_add_name(text, hit->subject);
        }
    }
}

void
vmt_host_visit_callers(const Hit *hit,
                       bool (*visit)(const Hit *caller, void *context),
                       void *context)
{
    _PyInterpreterFrame *frame =
        hit->frame ? hit->frame->previous : hit->tstate->current_frame;
    for (; (frame = _PyFrame_GetFirstComplete(frame)) != NULL;
         frame = frame->previous) {
        Hit caller = _PyVmtally_HitAt(hit->tstate, frame, frame->instr_ptr);
        if (!visit(&caller, context)) {
            return;
        }
    }
}
