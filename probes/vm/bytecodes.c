// Each thread has a cursor, which points at the counts for the lines of the
// frame that ran its last bytecode. A bytecode in another frame moves it.
//
// A new frame is never taken for an old one at the same address. After a
// return or a yield, the caller or the eval function's entry frame runs a
// bytecode, and an exception that leaves a frame clears the cursor.
#include "Python.h"

#include "common/builtin.h"
#include "runtime/line_sites.h"
#include "vm/bytecodes.h"
#include "vm/hits.h"
#include "vm/stacks.h"

static_assert(sizeof(_Py_CODEUNIT) == sizeof(uint16_t),
              "an offset into the code is one into the cursor's lines");

extern const struct _PyCode_DEF(8) _Py_InitCleanup;

#define SLOT VMT_SLOT(bytecode.executed)

typedef struct {
    PyCodeAddressRange range;
    int offset;
    int end;
} LineReader;

// As vmt_host_line(): an instruction that has no line takes the next one's.
static int
next_line(void *context)
{
    LineReader *reader = context;
    int line = _PyCode_CheckLineNumber(reader->offset, &reader->range);
    reader->offset += sizeof(_Py_CODEUNIT);
    if (line < 0 && reader->offset < reader->end) {
        line = _PyCode_CheckLineNumber(reader->offset, &reader->range);
    }
    return Py_MAX(line, 0);
}

static int
no_line(void *Py_UNUSED(context))
{
    return 0;
}

static uint32_t
lines_of(struct vmt_writer *writer, PyCodeObject *code)
{
    struct vmt_row_entry entry = {
        .key = {code, code->co_version, VMT_CACHED_LINES}};
    entry.value = vmt_rows_cached(writer, entry.key);
    if (entry.value == 0) {
        LineReader reader = {.end = (int)_PyCode_NBYTES(code)};
        bool by_line = writer->row_wants & VMT_WANT(BY_LINE);
        _PyCode_InitAddressRange(code, &reader.range);
        entry.value = vmt_lines_intern(Py_SIZE(code),
                                       by_line ? next_line : no_line, &reader);
        vmt_rows_remember(writer, entry, false);
    }
    return (uint32_t)entry.value;
}

// Gives the cache's key for a frame's sites. With stacks it is made from the
// caller's note, so that one search finds the call too.
static inline Py_ALWAYS_INLINE bool
key_of_sites(const struct _vmtally_thread *thread, _PyInterpreterFrame *frame,
             struct vmt_row_key *key)
{
    const PyCodeObject *code = _PyFrame_GetCode(frame);
    if (thread->writer->stacks == NULL) {
        *key = (struct vmt_row_key){code, code->co_version,
                                    .context = thread->record};
    }
    else if (!_PyVmtally_KeyOfCall(thread->writer, frame, key)) {
        return false;
    }
    key->slot = VMT_CACHED_LINE_SITES;
    return true;
}

static inline void
count_and_point(PyThreadState *tstate, _PyInterpreterFrame *frame,
                const _Py_CODEUNIT *instr, const uint16_t *lines,
                __u64 *counts)
{
    PyCodeObject *code = _PyFrame_GetCode(frame);
    VMTALLY_THREAD(tstate)->cursor =
        (struct _vmtally_cursor){frame, (uintptr_t)_PyCode_CODE(code),
                                 _PyCode_NBYTES(code), lines, counts};
    counts[lines[instr - _PyCode_CODE(code)]]++;
}

static inline Py_ALWAYS_INLINE void
count_in_sites(PyThreadState *tstate, _PyInterpreterFrame *frame,
               const _Py_CODEUNIT *instr, struct vmt_line_sites *sites,
               const struct vmt_row_key *key)
{
    const struct vmt_writer *writer = VMTALLY_THREAD(tstate)->writer;
    const uint16_t *lines = vmt_line_sites_indices(sites);
    if (writer->stacks != NULL) {
        struct vmt_note *note = vmt_stacks_note(writer, frame);
        vmt_stacks_take_keyed_note(writer, frame, sites->function, key);
        note->version = _PyFrame_GetCode(frame)->co_version;
        note->lines = lines;
        note->counts = sites->counts;
    }
    count_and_point(tstate, frame, instr, lines, sites->counts);
}

// `frame` may be NULL.
static Py_NO_INLINE void
count_slowly(PyThreadState *tstate, _PyInterpreterFrame *frame,
             const _Py_CODEUNIT *instr, int opcode)
{
    struct vmt_writer *writer = VMTALLY_THREAD(tstate)->writer;
    Hit hit = frame ? _PyVmtally_HitAt(tstate, frame, instr)
                    : (Hit){.tstate = tstate};
    PyCodeObject *code = (PyCodeObject *)hit.code;
    VMTALLY_THREAD(tstate)->cursor.frame = NULL;
    if (frame == NULL || writer->row_wants == 0 ||
        writer->row_wants & VMT_WANT(BY_DETAIL) || writer->row_region != 0 ||
        Py_SIZE(code) > VMT_UNITS_LIMIT) {
        hit.label = vmt_builtin_declaration.opcodes[opcode].name;
        _PyVmtally_AddToRow(&hit, SLOT, 1);
        return;
    }
    uint32_t context = _PyVmtally_ContextOf(&hit);
    struct vmt_line_sites *sites = vmt_line_sites_intern(
        writer, SLOT, context, lines_of(writer, code), &hit);
    struct vmt_row_entry entry = {.value = (uintptr_t)sites};
    if (code->co_version != 0 &&
        key_of_sites(VMTALLY_THREAD(tstate), frame, &entry.key) &&
        vmt_rows_cached(writer, entry.key) == 0) {
        vmt_rows_remember(writer, entry, false);
    }
    count_in_sites(tstate, frame, instr, sites, &(struct vmt_row_key){0});
}

// For a frame whose note, if it has one, lacks its counts.
static Py_NO_INLINE void
count_from_cache(PyThreadState *tstate, _PyInterpreterFrame *frame,
                 const _Py_CODEUNIT *instr, int opcode)
{
    const struct _vmtally_thread *thread = VMTALLY_THREAD(tstate);
    struct vmt_row_key key;
    const struct vmt_writer *writer = thread->writer;
    if (writer->row_region == 0 && key_of_sites(thread, frame, &key)) {
        if (writer->stacks != NULL) {
            struct vmt_note *note = vmt_stacks_note(writer, frame);
            if (vmt_stacks_renew(note, frame, &key) && note->version != 0) {
                count_and_point(tstate, frame, instr, note->lines,
                                note->counts);
                return;
            }
        }
        uintptr_t sites = vmt_rows_cached(writer, key);
        if (sites != 0) {
            count_in_sites(tstate, frame, instr, (void *)sites, &key);
            return;
        }
    }
    count_slowly(tstate, frame, instr, opcode);
}

static inline Py_ALWAYS_INLINE void
count_in(PyThreadState *tstate, _PyInterpreterFrame *frame,
         const _Py_CODEUNIT *instr, int opcode)
{
    const struct vmt_writer *writer = VMTALLY_THREAD(tstate)->writer;
    if (writer->stacks != NULL && writer->row_region == 0) {
        const struct vmt_note *note = vmt_stacks_note(writer, frame);
        if (note->frame == frame && note->version != 0 &&
            note->version == _PyFrame_GetCode(frame)->co_version) {
            count_and_point(tstate, frame, instr, note->lines, note->counts);
            return;
        }
    }
    count_from_cache(tstate, frame, instr, opcode);
}

// The frames that CPython puts under a call from C, and under __init__(), have
// no source. What they run belongs to the line that has made the call.
static void
count_for_caller(PyThreadState *tstate, _PyInterpreterFrame *frame, int opcode)
{
    _PyInterpreterFrame *caller = _PyFrame_GetFirstComplete(frame->previous);
    if (caller == NULL) {
        count_slowly(tstate, NULL, NULL, opcode);
    }
    else if (!_PyVmtally_IsAtYield(caller)) {
        count_in(tstate, caller, caller->instr_ptr, opcode);
    }
    else {
        count_slowly(tstate, caller, caller->instr_ptr, opcode);
        VMTALLY_THREAD(tstate)->cursor.frame = NULL;
    }
}

void
_PyVmtally_MoveCursor(PyThreadState *tstate, _PyInterpreterFrame *frame,
                      const _Py_CODEUNIT *instr, int opcode)
{
    if (frame->owner == FRAME_OWNED_BY_CSTACK ||
        frame->f_executable == (PyObject *)&_Py_InitCleanup) {
        count_for_caller(tstate, frame, opcode);
        return;
    }
    PyCodeObject *code = _PyFrame_GetCode(frame);
    if (_PyVmtally_IsResume(opcode) ||
        instr < _PyCode_CODE(code) + code->_co_firsttraceable) {
        vmt_stacks_announce(VMTALLY_THREAD(tstate)->writer, frame);
    }
    count_in(tstate, frame, instr, opcode);
}
