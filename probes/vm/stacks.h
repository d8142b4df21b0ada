// From a frame to its call. See runtime/stacks.h.
//
// A stub before each RESUME announces the frames, and so does throw(), for
// each generator that it passes through or resumes.
#ifndef VMTALLY_VM_STACKS_H
#define VMTALLY_VM_STACKS_H

#include "opcode.h"
#include "pycore_frame.h"
#include "pycore_interp.h"

#include "runtime/stacks.h"

static inline bool
_PyVmtally_IsResume(int opcode)
{
    return opcode == RESUME_CHECK || opcode == RESUME ||
           opcode == INSTRUMENTED_RESUME;
}

// Whether it is a generator that is about to resume, or that throw() is
// passing through.
static inline bool
_PyVmtally_IsAtYield(const _PyInterpreterFrame *frame)
{
    return frame->owner == FRAME_OWNED_BY_GENERATOR &&
           _PyVmtally_IsResume(frame->instr_ptr->op.code);
}

// Gives the cache's key for a frame's call, if its caller has a note. This and
// the next are for a writer that has `stacks`.
static inline Py_ALWAYS_INLINE bool
_PyVmtally_KeyOfCall(const struct vmt_writer *writer,
                     _PyInterpreterFrame *frame, struct vmt_row_key *key)
{
    _PyInterpreterFrame *caller = _PyFrame_GetFirstComplete(frame->previous);
    const struct vmt_note *note = vmt_stacks_note(writer, caller);
    if (caller == NULL || note->frame != caller) {
        return false;
    }
    struct vmt_frame from = {caller, caller->instr_ptr,
                             _PyFrame_GetCode(caller)->co_version};
    *key =
        vmt_stacks_key(from, note->call, _PyFrame_GetCode(frame)->co_version);
    return true;
}

// The call of a running frame, if its note or its caller's leads there; or 0.
static inline Py_ALWAYS_INLINE uint32_t
_PyVmtally_KnownCall(const struct vmt_writer *writer,
                     _PyInterpreterFrame *frame)
{
    struct vmt_note *note = vmt_stacks_note(writer, frame);
    struct vmt_row_key key;
    if (note->frame == frame) {
        return note->call;
    }
    if (!_PyVmtally_KeyOfCall(writer, frame, &key)) {
        return 0;
    }
    if (vmt_stacks_renew(note, frame, &key)) {
        return note->call;
    }
    uint32_t call = (uint32_t)vmt_rows_cached(writer, key);
    if (call != 0) {
        vmt_stacks_take_keyed_note(writer, frame, call, &key);
    }
    return call;
}

// Generators that have resumed one another have all lost their notes. This
// gives them to those that have called the frame, if that needs no walk.
extern void _PyVmtally_RenewGenerators(const struct vmt_writer *writer,
                                       _PyInterpreterFrame *frame);

#endif
