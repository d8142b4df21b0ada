// Puts a hit into words, and hands them to the per-event probes.
//
// Every string is copied to the stack, static ones too: a tracer cannot fault
// a page in, and reads one that was never touched as "".
#include "Python.h"

#include "hits.h"
#include "hooks/dtrace.h"
#include "probes.h"

Hit
_PyVmtally_HitHere(PyThreadState *tstate)
{
    _PyInterpreterFrame *frame = _PyThreadState_GetFrame(tstate);
    if (frame == NULL) {
        return (Hit){.tstate = tstate};
    }
    return _PyVmtally_HitAt(tstate, frame, frame->instr_ptr);
}

int
_PyVmtally_HitLine(const Hit *hit)
{
    if (hit->frame == NULL) {
        return hit->line;
    }
    PyCodeObject *code = (PyCodeObject *)hit->code;
    int offset = (int)((const char *)hit->where - code->co_code_adaptive);
    int line = PyCode_Addr2Line(code, offset);
    // A handler's first instruction has no line, but its `except` has.
    offset += sizeof(_Py_CODEUNIT);
    if (line < 0 && offset < _PyCode_NBYTES(code)) {
        line = PyCode_Addr2Line(code, offset);
    }
    return Py_MAX(line, 0);
}

const char *
_PyVmtally_HitFile(const Hit *hit, Text text)
{
    if (hit->code != NULL && PyCode_Check(hit->code)) {
        _PyVmtally_AddStr(&text, ((PyCodeObject *)hit->code)->co_filename);
    }
    else if (hit->code != NULL) {
        _PyVmtally_AddBytes(&text, "<extension>");
    }
    return _PyVmtally_EndText(&text);
}

const char *
_PyVmtally_HitFunction(const Hit *hit, Text text)
{
    if (hit->code != NULL && PyCode_Check(hit->code)) {
        _PyVmtally_AddStr(&text, ((PyCodeObject *)hit->code)->co_qualname);
    }
    else if (hit->code != NULL) {
        _PyVmtally_AddName(&text, hit->code);
    }
    return _PyVmtally_EndText(&text);
}

const char *
_PyVmtally_HitDetail(const Hit *hit, Text text)
{
    if (hit->label != NULL) {
        _PyVmtally_AddBytes(&text, hit->label);
    }
    if (hit->suffix != NULL) {
        _PyVmtally_AddBytes(&text, ".");
        _PyVmtally_AddBytes(&text, hit->suffix);
    }
    if (hit->subject != NULL) {
        _PyVmtally_AddBytes(&text, hit->label != NULL ? " " : "");
        if (hit->subject_is_key && PyUnicode_Check(hit->subject)) {
            _PyVmtally_AddStr(&text, hit->subject);
        }
        else {
            _PyVmtally_AddName(&text, hit->subject);
        }
    }
    return _PyVmtally_EndText(&text);
}

static bool
push_field(struct vmt_hit *strings, const char *field)
{
    size_t size = strlen(field) + 1;
    if (size > sizeof(strings->stack) - strings->stack_size) {
        return false;
    }
    memcpy(strings->stack + strings->stack_size, field, size);
    strings->stack_size += size;
    return true;
}

// Uses the other strings as scratch space, so it comes before them.
static void
describe_callers(const Hit *hit, struct vmt_hit *strings)
{
    _PyInterpreterFrame *frame =
        hit->frame ? hit->frame->previous : hit->tstate->current_frame;
    for (int depth = 0; (frame = _PyFrame_GetFirstComplete(frame)) != NULL;
         depth++, frame = frame->previous) {
        Hit caller = _PyVmtally_HitAt(hit->tstate, frame, frame->instr_ptr);
        uint32_t before = strings->stack_size;
        _PyVmtally_HitFile(&caller, TEXT(strings->file));
        _PyVmtally_HitFunction(&caller, TEXT(strings->function));
        snprintf(strings->detail, sizeof(strings->detail), "%d",
                 _PyVmtally_HitLine(&caller));
        if (depth == VMT_STACK_DEPTH || !push_field(strings, strings->file) ||
            !push_field(strings, strings->function) ||
            !push_field(strings, strings->detail)) {
            strings->stack_size = before;
            strings->stack_cut = 1;
            return;
        }
    }
}

void
_PyVmtally_FireHit(const Hit *hit, enum vmt_probe probe)
{
    struct vmt_hit strings;
    strings.stack_size = strings.stack_cut = 0;
    // A tracer may read the whole structure.
    strings.stack[sizeof(strings.stack) - 1] = '\0';
    if (_PyVmtally_Raised(SEMAPHORE_WANTS + VMT_WANT_BIT_STACK)) {
        describe_callers(hit, &strings);
    }
    _PyVmtally_HitFile(hit, TEXT(strings.file));
    _PyVmtally_HitFunction(hit, TEXT(strings.function));
    _PyVmtally_HitDetail(hit, TEXT(strings.detail));
    _PyVmtally_FireProbe(probe, &strings, _PyVmtally_HitLine(hit), hit->offset,
                         hit->number);
}

static Py_NO_INLINE void
fire_place(const Hit *hit, _PyVmtally_PlaceProbe *probe)
{
    char file[1024], buffer[512];
    Text name = TEXT(buffer);
    _PyVmtally_AddStr(&name, ((PyCodeObject *)hit->code)->co_name);
    probe(_PyVmtally_HitFile(hit, TEXT(file)), _PyVmtally_EndText(&name),
          _PyVmtally_HitLine(hit));
}

void
_PyVmtally_FireLegacy(const Hit *hit, int event)
{
    uint32_t bit = 1U << event;
    if (!PyCode_Check(hit->code)) {
        return;
    }
    if (bit & EVENTS_OF_FUNCTION_ENTRY &&
        _PyVmtally_Raised(SEMAPHORE_FUNCTION_ENTRY)) {
        fire_place(hit, _PyVmtally_Fire_function__entry);
    }
    else if (bit & EVENTS_OF_FUNCTION_RETURN &&
             _PyVmtally_Raised(SEMAPHORE_FUNCTION_RETURN)) {
        fire_place(hit, _PyVmtally_Fire_function__return);
    }
    else if (bit == VMT_WANT(LINE) && _PyVmtally_Raised(SEMAPHORE_LINE)) {
        fire_place(hit, _PyVmtally_Fire_line);
    }
}

void
_PyVmtally_Import(PyObject *module, bool done, bool found)
{
    char buffer[1024];
    Text name = TEXT(buffer);
    _PyVmtally_AddStr(&name, module);
    if (done) {
        _PyVmtally_FireImportDone(_PyVmtally_EndText(&name), found);
    }
    else {
        _PyVmtally_FireImportStart(_PyVmtally_EndText(&name));
    }
}

void
_PyVmtally_Audit(const char *event, void *arguments)
{
    char buffer[256];
    Text name = TEXT(buffer);
    _PyVmtally_AddBytes(&name, event);
    _PyVmtally_FireAudit(_PyVmtally_EndText(&name), arguments);
}
