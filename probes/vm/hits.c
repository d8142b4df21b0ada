#include "Python.h"

#include "python/lines.h"
#include "runtime/light.h"
#include "vm/hits.h"
#include "vm/stacks.h"

struct _vmtally_switches _PyVmtally_on;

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

void
_PyVmtally_RenewGenerators(const struct vmt_writer *writer,
                           _PyInterpreterFrame *frame)
{
    struct vmt_step *steps = writer->stacks->steps;
    size_t length = 0;
    while ((frame = _PyFrame_GetFirstComplete(frame->previous)) != NULL &&
           frame->owner == FRAME_OWNED_BY_GENERATOR &&
           !vmt_stacks_noted(writer, frame) && length < VMT_DEPTH_LIMIT) {
        steps[length++].frame = frame;
    }
    while (length > 0 &&
           _PyVmtally_KnownCall(writer, (void *)steps[--length].frame)) {
    }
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
        if (!vmt_stacks_noted(writer, hit->frame)) {
            _PyVmtally_RenewGenerators(writer, hit->frame);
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
    struct vmt_row_key key = {
        .where = hit->where,
        .version = hit->frame ? ((PyCodeObject *)hit->code)->co_version : 0,
        .slot = slot,
    };
    if (writer->row_wants & (VMT_WANT(BY_STACK) | VMT_WANT(BY_THREAD))) {
        key.context = _PyVmtally_ContextOf(hit);
    }
    return vmt_hit_row(writer, hit, key);
}

void
_PyVmtally_AddToRow(const Hit *hit, uint32_t slot, uint64_t weight)
{
    struct vmt_writer *writer = VMTALLY_THREAD(hit->tstate)->writer;
    if (writer->row_wants == 0 || vmt_light_repeat(writer, slot, weight)) {
        return;
    }
    int64_t began_ns = vmt_light_begin_place(writer, weight);
    __u64 *row = _PyVmtally_RowOf(hit, slot);
    vmt_rows_add(row, weight);
    vmt_light_end_place(writer, slot, row, began_ns);
}

struct vmt_frame
vmt_host_frame(const Hit *hit)
{
    if (hit->frame == NULL) {
        return (struct vmt_frame){0};
    }
    return (struct vmt_frame){
        // Nothing is announced while rows are sampled, nor to the samples.
        .address = hit->is_sample || VMTALLY_WANTED(hit->tstate, LIGHT)
                       ? NULL
                       : hit->frame,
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
    return vmt_line_of(hit->is_sample ? NULL
                                      : &hit->tstate->interp->vmtally.lines,
                       code, (int)(hit->where - _PyCode_CODE(code)));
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
vmt_host_visit_callers(const Hit *hit,
                       bool (*visit)(const Hit *caller, void *context),
                       void *context)
{
    _PyInterpreterFrame *frame =
        hit->frame ? hit->frame->previous : hit->tstate->current_frame;
    for (; (frame = _PyFrame_GetFirstComplete(frame)) != NULL;
         frame = frame->previous) {
        Hit caller = _PyVmtally_HitAt(hit->tstate, frame, frame->instr_ptr);
        caller.is_sample = hit->is_sample;
        if (!visit(&caller, context)) {
            return;
        }
    }
}
