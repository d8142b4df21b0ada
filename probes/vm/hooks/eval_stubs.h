// Included by Python/ceval.c: the stubs that count bytecodes as they run.
//
// Counting points the dispatch table at stubs, which end by jumping to the
// handler. Running frames switch at once, and no bytecode changes.
#include "vm/bytecodes.h"
#include "cpython_opcodes.h"
#include "vm/stacks.h"
#include "vm/switches.h"

// As in pystats, each entry to the eval function has its own previous opcode.
// It lives, as the offset of its row, in a field that entry frames do not use.
#define VMTALLY_ROW(opcode) \
    ((PyObject *)((opcode) * sizeof(__u64[VMT_OPCODES])))
#define VMTALLY_PREVIOUS(entry_frame) ((entry_frame).f_locals)

// The stub for pairs comes last. The others go on through this table, to that
// or to the handler.
static void *vmtally_next[VMT_OPCODES];

// Each opcode has its own stubs, so that each of their jumps has one target.
// Any change here can change the registers that gcc gives the handlers, so
// measure the detached cost afterwards.
// clang-format off
#define VMTALLY_OPCODE_STUBS(op)                                  \
  vmtally_place_##op:                                             \
    if (!_PyVmtally_CountAtCursor(tstate, frame, next_instr)) {   \
        opcode = op;                                              \
        goto vmtally_move_cursor;                                 \
    }                                                             \
  vmtally_total_##op:                                             \
    VMTALLY_THREAD(tstate)->counts->bytecode.executed++;          \
    goto *vmtally_next[op];                                       \
  vmtally_pair_##op:                                              \
    ((__u64 *)((char *)VMTALLY_THREAD(tstate)->pairs +            \
               (uintptr_t)VMTALLY_PREVIOUS(entry_frame)))[op]++;  \
    VMTALLY_PREVIOUS(entry_frame) = VMTALLY_ROW(op);              \
    goto TARGET_##op;

#define VMTALLY_RESUME_STUB(op)                                   \
  vmtally_resume_##op:                                            \
    vmt_stacks_announce(VMTALLY_THREAD(tstate)->writer, frame);   \
    goto *vmtally_next[op];

#define VMTALLY_EACH_RESUME(X) X(RESUME) X(RESUME_CHECK) X(INSTRUMENTED_RESUME)
#define VMTALLY_OPCODE_ADDRESSES(op)                              \
    .of[op].place = &&vmtally_place_##op,                         \
    .of[op].total = &&vmtally_total_##op,                         \
    .of[op].pair = &&vmtally_pair_##op,
#define VMTALLY_RESUME_ADDRESS(op) .of[op].resume = &&vmtally_resume_##op,

// Labels are visible only in their function; a section gets the tables out.
#define VMTALLY_STUBS()                                           \
    __attribute__((used, section("vmtally_tables")))              \
    static struct vmtally_tables vmtally_tables = {               \
        .live = opcode_targets,                                   \
        VMT_EACH_OPCODE(VMTALLY_OPCODE_ADDRESSES)                 \
        VMTALLY_EACH_RESUME(VMTALLY_RESUME_ADDRESS)};             \
    VMT_EACH_OPCODE(VMTALLY_OPCODE_STUBS)                         \
    VMTALLY_EACH_RESUME(VMTALLY_RESUME_STUB)                      \
  vmtally_move_cursor:                                            \
    _PyVmtally_MoveCursor(tstate, frame, next_instr, opcode);     \
    VMTALLY_THREAD(tstate)->counts->bytecode.executed++;          \
    goto *vmtally_next[opcode];
// clang-format on

struct vmtally_tables {
    void **live;
    struct vmtally_stubs {
        void *place, *total, *resume, *pair;
    } of[VMT_OPCODES];
};
extern struct vmtally_tables __start_vmtally_tables[]
    __attribute__((visibility("hidden")));

// The stub that comes before an opcode's pair, or NULL.
static void *
vmtally_first_stub(unsigned wanted, const struct vmtally_stubs *stubs)
{
    if (wanted & VMTALLY_STUBS_PLACE) {
        return stubs->place; // which announces frames too
    }
    if (wanted & VMTALLY_STUBS_TOTAL) {
        return stubs->total;
    }
    return wanted & VMTALLY_STUBS_RESUME ? stubs->resume : NULL;
}

void
_PyVmtally_SwitchStubs(unsigned wanted)
{
    static void *handlers[VMT_OPCODES];
    static unsigned current;
    const struct vmtally_tables *tables = __start_vmtally_tables;
    if (wanted == current) {
        return;
    }
    for (int op = 0; op < VMT_OPCODES; op++) {
        const struct vmtally_stubs *stubs = &tables->of[op];
        if (stubs->pair == NULL) {
            continue;
        }
        if (handlers[op] == NULL) {
            handlers[op] = tables->live[op];
        }
        void *first = vmtally_first_stub(wanted, stubs);
        void *next = wanted & VMTALLY_STUBS_PAIRS ? stubs->pair : handlers[op];
        VMT_PUBLISH(vmtally_next[op], next);
        VMT_PUBLISH(tables->live[op], first ? first : next);
    }
    current = wanted;
}

static void
vmtally_set_previous_opcodes(_PyInterpreterFrame *frame)
{
    int opcode = CACHE;
    for (; frame != NULL; frame = frame->previous) {
        if (frame->owner == FRAME_OWNED_BY_CSTACK) {
            VMTALLY_PREVIOUS(*frame) = VMTALLY_ROW(opcode);
            opcode = CACHE;
        }
        else if (opcode == CACHE) {
            opcode = frame->instr_ptr->op.code;
            if (opcode == INSTRUMENTED_LINE ||
                opcode == INSTRUMENTED_INSTRUCTION) {
                opcode = _Py_GetBaseOpcode(_PyFrame_GetCode(frame),
                                           _PyInterpreterFrame_LASTI(frame));
            }
        }
    }
}

// When counting starts, the previous opcode of each running eval function is
// the one that its innermost frame is at.
void
_PyVmtally_SetPreviousOpcodes(PyInterpreterState *interp)
{
    HEAD_LOCK(&_PyRuntime);
    for (PyThreadState *t = interp->threads.head; t != NULL; t = t->next) {
        vmtally_set_previous_opcodes(t->current_frame);
    }
    HEAD_UNLOCK(&_PyRuntime);
}
