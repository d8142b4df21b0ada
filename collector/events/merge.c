#include "events/merge.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/array.h"
#include "base/text.h"
#include "events/wait_cause.h"
#include "model/owner.h"
#include "symbols/native/site.h"

struct merge {
    const struct codes *codes;
    const struct event_record *event;
    const struct c_stack *c_stack;
    struct stacks *stacks;
    const struct stack *stack;
    int error;
};

static bool has_any(const char *name, const char *const *parts, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (strstr(name, parts[i]))
            return true;
    }
    return false;
}

/* The eval loop, and the functions that only pass a call on. */
static bool is_dispatch(const struct c_frame *frame)
{
    static const char *const parts[] = {
        "PyEval_Eval",    "_PyEval_Vector", "_PyEval_Frame", "_PyEvalFrame",    "_TAIL_CALL_",
        "ectorcall",      "ectorCall",      "Object_Call",   "Object_FastCall", "MakeTpCall",
        "cfunction_call", "call_function",  "do_call_core",  "_fastcall",       "_StackRef",
    };

    return frame->is_interpreter && has_any(frame->function, parts, ARRAY_LENGTH(parts));
}

/* The interpreter's own functions would split each line into many rows that say nothing new. The
 * exception is the work of a built-in that the line calls, such as matching a pattern. */
static bool is_worth_having(const struct c_frame *frame, const struct event_record *event,
                            const char *opcode)
{
    static const char *const routine[] = {"Py", "0x", "[", "alloc", "free", "gc_", "visit_"};

    /* That is the interpreter's start-up or exit, and no work of the C library's own. */
    if (!event->depth && event->flags & EVENT_IS_FIRST_THREAD &&
        owner_is_common(frame->library ?: ""))
        return false;
    if (!frame->is_interpreter)
        return frame->library || !(event->flags & EVENT_IS_COMPILED);
    return event->depth && !(event->flags & EVENT_COLLECTS) && opcode && strstr(opcode, "CALL") &&
           !is_dispatch(frame) && !has_any(frame->function, routine, ARRAY_LENGTH(routine));
}

static void add_native(struct merge *merge, const char *library, const char *function)
{
    const struct stack_frame frame = {library, function, .kind = FRAME_NATIVE};

    merge->error = merge->error ?: stacks_push(merge->stacks, merge->stack, &frame, &merge->stack);
}

static void add_c_frame(struct merge *merge, const struct c_frame *frame)
{
    add_native(merge, frame->library ?: VMT_SAMPLED_NO_FILE, frame->function);
}

/* Those from `end` - 1 down to `start`. */
static void add_python(struct merge *merge, uint32_t start, uint32_t end)
{
    while (!merge->error && end-- > start)
        merge->error =
            codes_add_frame(merge->codes, merge->event, end, merge->stacks, &merge->stack);
}

static void add_kernel(struct merge *merge, int64_t call)
{
    char number[32];

    snprintf(number, sizeof(number), "system call %" PRId64, call);
    add_native(merge, VMT_SAMPLED_KERNEL,
               call < 0 ? "page fault or interrupt" : wait_cause_call_name(call) ?: number);
}

/* Whether it is the call of the eval loop that runs an entry. */
static bool runs(const struct c_frame *frame, const struct native_record *record, uint16_t entry)
{
    uint64_t address = record->machine.registers[STACK_POINTER] + (entry - 1ULL) * 8;

    if (entry == NO_ENTRY || entry == ENTRY_HAS_NO_ADDRESS || !frame->high)
        return strcmp(frame->function, EVAL_LOOP) == 0;
    return address >= frame->low && address < frame->high;
}

/* Each call of the eval loop gives way to its Python frames. What lies outside the outermost is
 * left out, so that stacks begin as those without C frames do. */
static void add_all(struct merge *merge)
{
    const struct event_record *event = merge->event;
    const struct c_stack *c_stack = merge->c_stack;
    uint16_t within[C_FRAMES_LIMIT + 1] = {0}; /* the Python frames inside each C frame */
    size_t count = 0;

    for (uint32_t placed = 0, entry = 0; count < c_stack->count;
         within[++count] = (uint16_t)placed) {
        if (event->depth && placed == event->depth)
            break;
        while (entry + 1 < event->depth && !event->frames[entry].entry)
            entry++;
        if (event->depth &&
            runs(&c_stack->frames[count], c_stack->record, event->frames[entry].entry))
            placed = ++entry;
    }
    add_python(merge, within[count], event->depth);
    if (event->depth ? within[count] < event->depth : !c_stack->is_whole)
        add_native(merge, "", VMT_SAMPLED_MORE_C_FRAMES);
    while (count--) {
        if (within[count] < within[count + 1])
            add_python(merge, within[count], within[count + 1]);
        else if (!is_dispatch(&c_stack->frames[count]))
            add_c_frame(merge, &c_stack->frames[count]);
    }
}

int merge_add_stack(const struct codes *codes, const struct event_record *event,
                    const struct c_stack *c_stack, const char *opcode, struct stacks *stacks,
                    const struct stack **stack)
{
    struct merge merge = {codes, event, c_stack, stacks, .stack = *stack};

    if (!c_stack || event->flags & EVENT_IS_LOST)
        return codes_add_stack(codes, event, stacks, stack);
    if (c_stack->depth == ALL_C_FRAMES) {
        add_all(&merge);
    } else {
        add_python(&merge, 0, event->depth);
        if (is_worth_having(c_stack->frames, event, opcode))
            add_c_frame(&merge, c_stack->frames);
    }
    if (c_stack->record->is_in_kernel && merge.stack)
        add_kernel(&merge, c_stack->record->call);
    *stack = merge.error ? NULL : merge.stack;
    return merge.error;
}
