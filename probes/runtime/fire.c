/* Every string is copied to the stack, static ones too: a tracer cannot fault a page in, and reads
 * one that was never touched as "". */
#include "runtime/fire.h"

#include <stdio.h>
#include <string.h>

struct stack {
    struct vmt_probe_strings *strings;
    int depth;
};

static void name_place(const struct vmt_hit *hit, struct vmt_probe_strings *strings)
{
    struct vmt_text_buffer file = VMT_TEXT(strings->file), function = VMT_TEXT(strings->function);

    vmt_host_add_file(hit, &file);
    vmt_text_end(&file);
    vmt_host_add_function(hit, &function);
    vmt_text_end(&function);
}

static bool push_field(struct vmt_probe_strings *strings, const char *field)
{
    size_t size = strlen(field) + 1;

    if (size > sizeof(strings->stack) - strings->stack_size)
        return false;
    memcpy(strings->stack + strings->stack_size, field, size);
    strings->stack_size += size;
    return true;
}

/* Uses the other strings as scratch space, so the callers come before them. */
static bool push_caller(const struct vmt_hit *caller, void *context)
{
    struct stack *stack = context;
    struct vmt_probe_strings *strings = stack->strings;
    uint32_t before = strings->stack_size;

    name_place(caller, strings);
    snprintf(strings->detail, sizeof(strings->detail), "%d", vmt_host_line(caller));
    if (stack->depth++ < VMT_STACK_DEPTH && push_field(strings, strings->file) &&
        push_field(strings, strings->function) && push_field(strings, strings->detail))
        return true;
    strings->stack_size = before;
    strings->stack_cut = 1;
    return false;
}

void vmt_fire(const struct vmt_hit *hit, enum vmt_probe probe, long offset, long number)
{
    struct vmt_probe_strings strings;
    struct vmt_text_buffer detail = VMT_TEXT(strings.detail);

    strings.stack_size = strings.stack_cut = 0;
    /* A tracer may read the whole structure. */
    strings.stack[sizeof(strings.stack) - 1] = '\0';
    if (vmt_raised(VMT_SEMAPHORE_WANTS + VMT_WANT_BIT_STACK))
        vmt_host_visit_callers(hit, push_caller, &(struct stack){&strings, 0});
    name_place(hit, &strings);
    vmt_host_add_detail(hit, &detail);
    vmt_text_end(&detail);
    vmt_fire_probe(probe, &strings, vmt_host_line(hit), offset, number);
}
