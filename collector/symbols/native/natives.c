#include "symbols/native/natives.h"

#include <stdlib.h>

#include "base/array.h"
#include "base/memory.h"
#include "model/owner.h"
#include "symbols/native/sites.h"

#define VDSO_BYTES (16U << 10) /* at most */
#define ADDRESS_BITS 48        /* aarch64 may sign a return address in those above */

struct natives {
    struct mappings mappings;
    struct sites *sites;
    struct native_record **kept; /* by slot */
    size_t slots;
    size_t last_slot;
    char *unread; /* the path of a library */
    struct c_stack stack;
};

/* The values of one frame, by the `base` of a rule. */
struct values {
    uint64_t of[BASE_UNKNOWN];
    uint64_t known; /* a bit for each */
};

struct natives *natives_new(enum c_depth depth)
{
    struct natives *natives = depth ? memory_alloc(1, sizeof(*natives)) : NULL;

    if (natives) {
        natives->sites = sites_new();
        natives->stack.depth = depth;
    }
    return natives;
}

void natives_free(struct natives *natives)
{
    if (!natives)
        return;
    mappings_sweep(&natives->mappings, NULL);
    sites_free(natives->sites);
    for (size_t i = 0; i < natives->slots; i++)
        free(natives->kept[i]);
    free(natives->kept);
    free(natives->unread);
    free(natives);
}

struct mappings *natives_mappings(struct natives *natives)
{
    return &natives->mappings;
}

void natives_sweep(struct natives *natives, const struct processes *processes)
{
    if (!natives)
        return;
    mappings_sweep(&natives->mappings, processes);
    sites_trim(natives->sites);
}

/* Names a frame, and gives its site or NULL. */
static const struct site *locate(struct natives *natives, uint64_t address, struct c_frame *frame)
{
    const struct native_record *record = natives->stack.record;
    struct code_mapping *mapping = mappings_find(&natives->mappings, record, address);
    const struct site *site;

    *frame = (struct c_frame){.function = UNKNOWN_FUNCTION};
    if (!mapping && (!record->machine.vdso || address - record->machine.vdso >= VDSO_BYTES))
        return NULL;
    frame->library = mapping ? mapping->path : "[vdso]";
    site = sites_find(natives->sites, record, mapping, address);
    frame->function = site ? site->function : UNKNOWN_FUNCTION;
    frame->is_interpreter = site ? site->is_interpreter : owner_is_interpreter(frame->library);
    if (!site && !natives->unread)
        natives->unread = memory_strdup(frame->library);
    return site;
}

static bool follow(const struct rule *rule, const struct values *values,
                   const struct native_record *record, uint64_t *value)
{
    uint64_t at;

    if (rule->base >= BASE_UNKNOWN || !(values->known >> rule->base & 1))
        return false;
    *value = values->of[rule->base] + (uint64_t)rule->offset;
    if (!rule->loads)
        return true;
    at = *value - record->stack_start;
    if (at >= record->stack_size || record->stack_size - at < sizeof(*value))
        return false;
    memcpy(value, record->stack + at, sizeof(*value));
    *value += (uint64_t)rule->addend;
    return true;
}

/* For code without rules, such as a JIT's, which may have kept a frame pointer. */
static const struct site *frame_pointer_rules(void)
{
    static struct site site = {.has_rules = true, .cfa = {FRAME_POINTER, .offset = 16}};

    for (int i = 0; i < REGISTERS; i++)
        site.registers[i].base = BASE_UNKNOWN;
    site.registers[FRAME_POINTER] = (struct rule){BASE_CFA, true, .offset = -16};
    site.registers[RETURN_ADDRESS] = (struct rule){BASE_CFA, true, .offset = -8};
    site.registers[STACK_POINTER] = (struct rule){.base = BASE_CFA};
    return &site;
}

/* Turns a frame's values into its caller's. Returns whether it could. */
static bool step_out(const struct site *site, struct values *values,
                     const struct native_record *record)
{
    const uint64_t needed = 1ULL << STACK_POINTER | 1ULL << RETURN_ADDRESS;
    struct values caller = {.known = 1ULL << BASE_ZERO};

    if (!follow(&site->cfa, values, record, &values->of[BASE_CFA]))
        return false;
    values->known |= 1ULL << BASE_CFA;
    for (int i = 0; i < REGISTERS; i++)
        caller.known |= (uint64_t)follow(&site->registers[i], values, record, &caller.of[i]) << i;
    if ((caller.known & needed) != needed || caller.of[STACK_POINTER] < values->of[STACK_POINTER])
        return false;
    *values = caller;
    return true;
}

const struct c_stack *natives_unwind(struct natives *natives, const struct native_record *record)
{
    struct c_stack *stack = &natives->stack;
    struct values values = {.known = ((1ULL << REGISTERS) - 1) | 1ULL << BASE_ZERO};
    uint64_t address = record->machine.pc;

    sites_trim(natives->sites);
    memcpy(values.of, record->machine.registers, sizeof(record->machine.registers));
    stack->record = record;
    stack->is_whole = false;
    for (stack->count = 0; stack->count < C_FRAMES_LIMIT;) {
        struct c_frame *frame = &stack->frames[stack->count++];
        const struct site *site = locate(natives, address, frame);

        site = site && site->has_rules ? site : frame_pointer_rules();
        frame->low = values.of[STACK_POINTER];
        stack->is_whole = site->registers[RETURN_ADDRESS].base == BASE_ZERO;
        if (stack->depth != ALL_C_FRAMES || stack->is_whole || !step_out(site, &values, record))
            break;
        frame->high = values.of[STACK_POINTER];
        /* Only the innermost frame can be empty. */
        if (frame->high == frame->low && stack->count > 1)
            break;
        /* A return address is just after its call, and so may be in the next function. */
        address = values.of[RETURN_ADDRESS] % (1ULL << ADDRESS_BITS) - !site->is_signal;
    }
    /* Wrong rules lead to addresses that are of no code. */
    while (stack->count > 1 && !stack->frames[stack->count - 1].library)
        stack->count--;
    return stack;
}

void natives_keep(struct natives *natives, const struct native_record *record)
{
    const size_t size = sizeof(*record) + record->stack_size;
    struct native_record **kept;

    while (natives->slots <= record->slot)
        ARRAY_APPEND(natives->kept, natives->slots, NULL);
    kept = &natives->kept[natives->last_slot = record->slot];
    *kept = memcpy(memory_resize(*kept, size, 1), record, size);
}

const struct c_stack *natives_of_event(struct natives *natives, const struct event_record *event)
{
    for (size_t i = 0; natives && i < natives->slots; i++) {
        const struct native_record *record =
            natives->kept[(natives->last_slot + i) % natives->slots];

        if (record && record->time_ns == event->time_ns && record->tid == event->tid &&
            record->program.pid == event->program.pid)
            return natives_unwind(natives, record);
    }
    return NULL;
}

void natives_report(struct natives *natives, struct result *result)
{
    if (!natives || !natives->unread)
        return;
    if (natives->stack.depth == ALL_C_FRAMES)
        result_warn(result, PROBLEM_NO_SYMBOLS,
                    "some C frames have no name and no callers, as %s was damaged, or gone before "
                    "it could be read",
                    natives->unread);
    free(natives->unread);
    natives->unread = NULL;
}
