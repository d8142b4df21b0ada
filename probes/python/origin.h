// Where an exception starts. RAISE fires in every frame that it crosses.
//
// It starts wherever it appears, unless it is being passed on: by the handler
// that has it, or by a Python frame that it has just ended. The traceback
// shows the latter whatever C code did in between, so there is next to no
// state to go wrong across threads, tasks, finalizers or an attach.
//
// Each host's origin.c includes this after it has named its type `Frame`.
#ifndef VMTALLY_PYTHON_ORIGIN_H
#define VMTALLY_PYTHON_ORIGIN_H

#include "python/loads.h"
#include "runtime/ended.h"

#define FRAME_OBJECT_BYTES 128 // at most, before the frame that it can hold

enum instruction {
    AT_RAISE,
    AT_RETURN,
    AT_NEXT, // FOR_ITER or SEND
};

// The host defines these. Offsets are in bytes. The program can make a
// traceback with any offset, even into a cache. Opcodes are dear to the agent,
// so they are asked last.
static inline PyObject *code_of(Frame *frame);
static inline int offset_of(Frame *frame);
static inline Frame *caller_of(Frame *frame); // NULL if it has none
static inline bool is_generator(Frame *frame);
static inline bool is_at(Frame *frame, enum instruction instruction);
static inline bool is_yield(PyObject *code, int offset);
static inline bool is_being_handled(Frame *frame, const PyObject *exception);

// The traceback's first entry, if that is the frame's.
static inline const PyTracebackObject *
entry_of(Frame *frame, PyObject *exception)
{
    PyObject *first = VMT_AS(PyBaseExceptionObject, exception)->traceback;
    bool is_its =
        first != NULL && PyTraceBack_Check(first) &&
        VMT_AS(PyTracebackObject, first)->tb_frame == frame->frame_obj;
    return is_its ? VMT_AS(PyTracebackObject, first) : NULL;
}

static inline Frame *
frame_of(const PyTracebackObject *entry)
{
    return (Frame *)VMT_AS(PyFrameObject, entry->tb_frame)->f_frame;
}

// A frame moves into its frame object as it ends. Until then it may be another
// thread's, and must not be read.
static inline bool
is_running(const PyTracebackObject *entry)
{
    return (uintptr_t)frame_of(entry) - (uintptr_t)entry->tb_frame >
           FRAME_OBJECT_BYTES;
}

static inline bool
is_caller(Frame *frame, struct vmt_caller caller)
{
    if (caller.instruction == NULL) {
        return caller.frame != NULL && frame->frame_obj == caller.frame;
    }
    return frame == caller.frame && frame->instr_ptr == caller.instruction;
}

// C code can take a callee's exception and throw it straight into a generator,
// and through that into those that it delegates to.
static bool
is_thrown_into_by(Frame *frame, struct vmt_caller thrower)
{
    while (frame != NULL && is_generator(frame) &&
           is_yield(code_of(frame), offset_of(frame))) {
        frame = caller_of(frame);
        if (frame != NULL && is_caller(frame, thrower)) {
            return true;
        }
    }
    return false;
}

// One that was not thrown into itself has ended a task, which a later turn of
// its loop may then throw.
static bool
ended_a_generator(Frame *frame, const PyTracebackObject *entry)
{
    struct vmt_caller caller;
    return vmt_ended_take(entry->tb_frame, &caller) &&
           (is_caller(frame, caller) ||
            (is_yield(code_of(frame_of(entry)), entry->tb_lasti) &&
             is_thrown_into_by(frame, caller)));
}

static inline bool
has_returned(const PyTracebackObject *entry)
{
    return offset_of(frame_of(entry)) != entry->tb_lasti &&
           is_at(frame_of(entry), AT_RETURN);
}

// A frame gets its f_back as it ends. The entries that Cython and other C code
// add are of frames that never ran.
static inline bool
ended_a_callee(Frame *frame, const PyTracebackObject *entry)
{
    while (entry->tb_next != NULL) {
        entry = VMT_AS(PyTracebackObject, entry->tb_next);
        const void *back = VMT_AS(PyFrameObject, entry->tb_frame)->f_back;
        if (back != NULL) {
            return (back == frame->frame_obj ||
                    is_thrown_into_by(frame, (struct vmt_caller){back})) &&
                   !has_returned(entry);
        }
        if (is_running(entry)) {
            return false; // that frame has caught it, and is still there
        }
        if (ended_a_generator(frame, entry)) {
            return true;
        }
    }
    return false;
}

// For each RAISE. `was_noted` if needs_note() has just held for the exception.
static inline bool
starts_here(Frame *frame, PyObject *exception, bool was_noted)
{
    const PyTracebackObject *entry = entry_of(frame, exception);
    if (entry == NULL) {
        // The StopIteration that ends a loop or an await gets no entry.
        // Whether C code raises one depends on specialization, and nobody sees
        // it.
        return !is_at(frame, AT_NEXT);
    }
    if ((was_noted || ended_a_callee(frame, entry)) &&
        !is_at(frame, AT_RAISE)) {
        return false;
    }
    return !is_being_handled(frame, exception);
}

// For a generator that an exception is ending. It gets no f_back.
static inline void
remember_caller(Frame *frame)
{
    Frame *caller = caller_of(frame);
    vmt_ended_add(
        frame->frame_obj,
        (struct vmt_caller){caller, caller ? caller->instr_ptr : NULL});
}

// For each PY_UNWIND. Returns true if the traceback will not tell, because a
// handler has replaced it or importlib is about to erase its own frames from
// it. The host must then note the exception until the thread's next RAISE.
static inline bool
needs_note(Frame *frame, PyObject *exception)
{
    if (entry_of(frame, exception) == NULL) {
        return true;
    }
    if (is_generator(frame)) {
        remember_caller(frame);
    }
    return vmt_is_importlib(VMT_AS(PyCodeObject, code_of(frame))->co_filename);
}

#endif
