// Included by Python/ceval.c: the stubs that count bytecodes as they run.
//
// Counting points the dispatch table at stubs, which end by jumping to the
// handler. Running frames switch at once, and no bytecode changes.
#include "vm/bytecodes.h"
#include "cpython_opcodes.h"
#include "vm/stacks.h"
#include "vm/switches.h"

// Each opcode has a stub that counts its pairs.
//
// As in pystats, each entry to the eval function has its own previous opcode.
// It lives, as the offset of its row, in a field that entry frames do not use.
#define VMTALLY_ROW(opcode) \
    ((PyObject *)((opcode) * sizeof(__u64[VMT_OPCODES])))
#define VMTALLY_PREVIOUS(entry_frame) ((entry_frame).f_locals)

#define VMTALLY_STUB(op)                                               \
    vmtally_count_##op                                                 \
        : ((__u64 *)((char *)VMTALLY_THREAD(tstate)->pairs +           \
                     (uintptr_t)VMTALLY_PREVIOUS(entry_frame)))[op]++; \
    VMTALLY_PREVIOUS(entry_frame) = VMTALLY_ROW(op);                   \
    goto TARGET_##op;
#define VMTALLY_STUB_ADDRESS(op) [op] = &&vmtally_count_##op,

// The other stubs serve all opcodes. They come first, and go on through this
// table to the pair's stub or the handler.
static void *vmtally_next[VMT_OPCODES];

// They read the opcode again. If it had to outlive the jump, every handler
// would pay for keeping it in a register.
#define VMTALLY_SHARED_STUB(name)                                        \
    vmtally_##name : opcode = *(volatile uint8_t *)&next_instr->op.code; \
    vmtally_##name##_opcode:

// Any change here can change the registers that gcc gives the handlers, so
// measure the detached cost afterwards.
#define VMTALLY_SHARED_STUBS()                                    \
    VMTALLY_SHARED_STUB(resume)                                   \
    vmt_stacks_announce(VMTALLY_THREAD(tstate)->writer, frame);   \
    goto *vmtally_next[opcode];                                   \
    VMTALLY_SHARED_STUB(place)                                    \
    if (!_PyVmtally_CountAtCursor(tstate, frame, next_instr)) {   \
        _PyVmtally_MoveCursor(tstate, frame, next_instr, opcode); \
    }                                                             \
    goto vmtally_total_opcode;                                    \
    VMTALLY_SHARED_STUB(total)                                    \
    VMTALLY_THREAD(tstate)->counts->bytecode.executed++;          \
    goto *vmtally_next[opcode];

// The running handler's opcode, which INSTRUCTION_STATS() declares anew.
enum { vmtally_opcode = CACHE };

// Two handlers go on to an opcode that is not the one in the bytecode, so they
// enter a shared stub after it has read that.
#undef DISPATCH_GOTO
#define DISPATCH_GOTO()                                         \
    do {                                                        \
        void *target = opcode_targets[opcode];                  \
        if ((vmtally_opcode == INSTRUMENTED_LINE ||             \
             vmtally_opcode == INSTRUMENTED_INSTRUCTION) &&     \
            VMTALLY_UNLIKELY(target != vmtally_next[opcode])) { \
            VMTALLY_ENTER_IF_TARGET(resume)                     \
            VMTALLY_ENTER_IF_TARGET(place)                      \
            VMTALLY_ENTER_IF_TARGET(total)                      \
        }                                                       \
        goto *target;                                           \
    } while (0)
#define VMTALLY_ENTER_IF_TARGET(name) \
    if (target == &&vmtally_##name) { \
        goto vmtally_##name##_opcode; \
    }

// Labels are visible only in their function; a section gets the tables out.
struct vmtally_tables {
    void **live;
    void *const *pairs;
    void *resume, *place, *total;
};
extern struct vmtally_tables __start_vmtally_tables[]
    __attribute__((visibility("hidden")));

#define VMTALLY_STUBS()                                                     \
    static void *const vmtally_stubs[VMT_OPCODES] = {                       \
        VMT_EACH_OPCODE(VMTALLY_STUB_ADDRESS)};                             \
    __attribute__((used,                                                    \
                   section("vmtally_tables"))) static struct vmtally_tables \
        vmtally_tables = {opcode_targets, vmtally_stubs, &&vmtally_resume,  \
                          &&vmtally_place, &&vmtally_total};                \
    VMT_EACH_OPCODE(VMTALLY_STUB)                                           \
    VMTALLY_SHARED_STUBS()

// The first stub for an opcode if it is a shared one, or else NULL.
static void *
vmtally_shared_stub(unsigned stubs, int op)
{
    const struct vmtally_tables *tables = __start_vmtally_tables;
    if (stubs & VMTALLY_STUBS_PLACE) {
        return tables->place; // which announces frames too
    }
    if (stubs & VMTALLY_STUBS_TOTAL) {
        return tables->total;
    }
    bool announces = stubs & VMTALLY_STUBS_RESUME && _PyVmtally_IsResume(op);
    return announces ? tables->resume : NULL;
}

void
_PyVmtally_SwitchStubs(unsigned stubs)
{
    static void *handlers[VMT_OPCODES];
    static unsigned current = UINT_MAX; // until the tables have been filled
    const struct vmtally_tables *tables = __start_vmtally_tables;
    if (stubs == current) {
        return;
    }
    for (int op = 0; op < VMT_OPCODES; op++) {
        if (tables->pairs[op] == NULL) {
            continue;
        }
        if (handlers[op] == NULL) {
            handlers[op] = tables->live[op];
        }
        void *shared = vmtally_shared_stub(stubs, op);
        void *next =
            stubs & VMTALLY_STUBS_PAIRS ? tables->pairs[op] : handlers[op];
        VMT_PUBLISH(vmtally_next[op], next);
        VMT_PUBLISH(tables->live[op], shared ? shared : next);
    }
    current = stubs;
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
