#include "events/event.h"

#include <errno.h>

#include <vmtally/versions.h>

static bool locate(const struct event *event, uint32_t index, struct stack_frame *frame)
{
    if (!codes_locate(event->codes, &event->record->frames[index], frame))
        return false;
    if (!index && event->flags & EVENT_IS_COMPILED)
        frame->line = 0;
    return true;
}

static int add_stack(struct event *event, struct stacks *stacks)
{
    static const struct stack_frame cut = {.function = "[more frames]"};
    const struct stack *stack = NULL;
    int err = event->flags & EVENT_IS_CUT ? stacks_push(stacks, NULL, &cut, &stack) : 0;

    for (uint32_t i = event->record->depth; !err && i--;) {
        struct stack_frame frame;

        err = locate(event, i, &frame) ? stacks_push(stacks, stack, &frame, &stack) : -ENOENT;
    }
    event->key.stack = err ? NULL : stack;
    return err;
}

static int add_frame(struct event *event)
{
    struct stack_frame frame;

    if (!locate(event, 0, &frame))
        return -ENOENT;
    key_set_frame(&event->key, &frame);
    return 0;
}

int event_locate(struct event *event, unsigned by, struct stacks *stacks)
{
    int err = by & BY_STACK ? add_stack(event, stacks) : add_frame(event);

    event->key.by |= err ? 0 : by & BY_FINE;
    return err;
}

const char *event_opcode(const struct event *event)
{
    unsigned minor = event->process->program.version >> 16 & 0xFF;
    int back = minor == 12 ? codes_units_back(event->codes, &event->record->frames[0]) : 0;
    const char *name;

    if (back < 0 || event->flags & EVENT_IS_COMPILED)
        return NULL;
    name =
        vmt_version_find(minor)->opcode_names[event->record->units[EVENT_UNITS - 1 - back] & 0xFF];
    return name[0] ? name : NULL;
}
