#include "events/event.h"

#include <errno.h>

#include <vmtally/versions.h>

#include "events/merge.h"
#include "process/programs.h"

#define FIRST_MINOR_TO_NAME_THREADS 14

unsigned event_minor(const struct event *event)
{
    return event->process->program.python.version >> 16 & 0xFF;
}

void event_name_thread(struct event *event, const struct processes *processes, uint64_t cgroup,
                       uint32_t tid, bool is_first, const char *name)
{
    event->key = programs_key(processes, event->process, cgroup);
    event->key.by |= processes->by & BY_THREAD;
    event->key.tid = tid;
    if (is_first)
        event->key.thread = "MainThread";
    else if (event_minor(event) >= FIRST_MINOR_TO_NAME_THREADS)
        event->key.thread = name;
}

static int add_frame(struct event *event)
{
    struct stack_frame frame;

    if (!codes_locate_innermost(event->codes, event->record, &frame))
        return -ENOENT;
    key_set_frame(&event->key, &frame);
    return 0;
}

int event_locate(struct event *event, unsigned by, struct stacks *stacks)
{
    int err = by & BY_STACK
                  ? codes_add_stack(event->codes, event->record, stacks, &event->key.stack)
                  : add_frame(event);

    event->key.by |= err ? 0 : by & BY_FINE;
    return err;
}

int event_locate_in_c(struct event *event, const struct event_record *record,
                      const struct c_stack *c_stack, unsigned by, struct stacks *stacks)
{
    int err =
        merge_add_stack(event->codes, record, c_stack, event->record ? event_opcode(event) : NULL,
                        stacks, &event->key.stack);

    if (event->key.stack)
        event->key.by |= by & (event->record ? BY_FINE : BY_CODE);
    return err;
}

const char *event_opcode(const struct event *event)
{
    unsigned minor = event_minor(event);
    int back =
        minor == 11 || minor == 12 ? codes_units_back(event->codes, &event->record->frames[0]) : 0;
    const struct vmt_version *version = vmt_version_find(minor);
    const char *name;

    if (!version || back < 0 || back >= EVENT_UNITS || event->flags & EVENT_IS_COMPILED)
        return NULL;
    name = version->opcode_names[event->record->units[EVENT_UNITS - 1 - back] & 0xFF];
    return name[0] ? name : NULL;
}
