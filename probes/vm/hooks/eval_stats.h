// Included by Python/ceval.c: the poll, and the eval loop's statistics.
//
// It gives new meanings to macros that the generated handlers already use, so
// bytecodes.c needs no patch.
#include "vm/hooks/eval_stubs.h"
#include "cpython_opcodes.h"
#include "vm/specialization.h"

#if !USE_COMPUTED_GOTOS
#error "vmtally needs computed gotos"
#endif

// Every loop and every recursion passes one of these.
#define VMTALLY_TICKS(op)                                                     \
    ((op) == RESUME || (op) == RESUME_CHECK || (op) == INSTRUMENTED_RESUME || \
     (op) == JUMP_BACKWARD || (op) == INSTRUMENTED_JUMP_BACKWARD)

// Outside any handler.
enum { vmtally_opcode = CACHE };

// Also names the handler's opcode, so that the macros below can leave out at
// compile time what follows from the execution counts. Setting `opcode` here
// spares every dispatch from keeping it, which pays for the guards.
#undef INSTRUCTION_STATS
#define INSTRUCTION_STATS(op)                                         \
    enum { vmtally_opcode = op };                                     \
    opcode = op;                                                      \
    if (VMTALLY_TICKS(op) &&                                          \
        VMTALLY_UNLIKELY(--VMTALLY_THREAD(tstate)->countdown == 0)) { \
        _PyVmtally_Poll(tstate);                                      \
    }

#undef STAT_INC
#define STAT_INC(family, name) VMTALLY_HANDLER_##name(family)
#define VMTALLY_HANDLER_deferred(family) ((void)0)
#define VMTALLY_HANDLER_hit(family)                                 \
    VMTALLY_INC_IF(spec, !VMT_HITS_IMPLIED(vmtally_opcode), tstate, \
                   VMTALLY_FAMILY(family).hit)

#define VMTALLY_CALL_inlined_py_calls                                     \
    VMTALLY_INC_IF(frames, !VMT_INLINING_IMPLIED(vmtally_opcode), tstate, \
                   frame.inlined_py_calls)

// The specialized forms push their frames elsewhere.
#undef VMTALLY_CALL_frames_pushed
#define VMTALLY_CALL_frames_pushed \
    VMTALLY_INC(frames, tstate, frame.frames_pushed)

// One guard covers all the ways into the eval function.
#define VMTALLY_CALL_pyeval_calls                                 \
    do {                                                          \
        if (VMTALLY_UNLIKELY(_PyVmtally_on.frames)) {             \
            VMTALLY_THREAD(tstate)->counts->frame.pyeval_calls++; \
            if (tstate->interp->eval_frame == NULL) {             \
                vmtally_count_evaluation(tstate, frame);          \
            }                                                     \
        }                                                         \
    } while (0)

static inline Py_ALWAYS_INLINE void
vmtally_count_evaluation(PyThreadState *tstate, _PyInterpreterFrame *frame)
{
    struct vmt_frame_counts *counts = &VMTALLY_THREAD(tstate)->counts->frame;
    if (frame->owner == FRAME_OWNED_BY_GENERATOR) {
        counts->eval_calls_generator++;
    }
    else {
        counts->eval_calls_vector++;
    }
}

void
_PyVmtally_CountEvaluator(PyThreadState *tstate, _PyInterpreterFrame *frame)
{
    if (_PyVmtally_on.frames) {
        vmtally_count_evaluation(tstate, frame);
    }
}

// A miss reaches its generic handler through one shared guard.
#define VMTALLY_MISS_LABEL(op) vmtally_miss_##op

#undef PREDICTED
#define PREDICTED(op)                                                      \
    if (0) {                                                               \
        VMTALLY_MISS_LABEL(op) : if (VMTALLY_UNLIKELY(_PyVmtally_on.spec)) \
        {                                                                  \
            _PyVmtally_Miss(tstate, frame, stack_pointer);                 \
        }                                                                  \
    }                                                                      \
    PREDICT_ID(op) :

#undef DEOPT_IF
#define DEOPT_IF(condition, family)                  \
    if (condition) {                                 \
        assert(_PyOpcode_Deopt[opcode] == (family)); \
        goto VMTALLY_MISS_LABEL(family);             \
    }

// What still jumps to a generic handler is its instrumented form.
#undef GO_TO_INSTRUCTION
#define GO_TO_INSTRUCTION(op)                                                 \
    do {                                                                      \
        VMTALLY_INC_IF(spec, (op) == CALL || (op) == LOAD_SUPER_ATTR, tstate, \
                       VMTALLY_FAMILY(op).entered);                           \
        _PyInterpreterFrame *callee =                                         \
            (op) == CALL ? vmtally_push_exact(tstate, stack_pointer, oparg)   \
                         : NULL;                                              \
        if (callee != NULL) {                                                 \
            CALL_STAT_INC(frames_pushed);                                     \
            STACK_SHRINK(oparg + 2);                                          \
            frame->return_offset = 1 + INLINE_CACHE_ENTRIES_CALL;             \
            DISPATCH_INLINED(callee);                                         \
        }                                                                     \
        if ((op) == CALL_FUNCTION_EX &&                                       \
            vmtally_inlines_call_ex(tstate, frame, stack_pointer, oparg)) {   \
            opcode = CALL_FUNCTION_EX;                                        \
        }                                                                     \
        goto PREDICT_ID(op);                                                  \
    } while (0)
