#include "layout/calls.h"

#include <stdlib.h>

#include "base/memory.h"

static const struct vmt_call *call_at(const struct calls *calls, uint32_t reference)
{
    return records_get(calls->records->snapshot, reference, VMT_RECORD_CALL,
                       sizeof(struct vmt_call));
}

/* False if there is no function at that reference. */
static bool read_frame(const struct calls *calls, uint32_t reference, int32_t line,
                       struct stack_frame *frame)
{
    const struct snapshot *snapshot = calls->records->snapshot;
    const struct vmt_function *function =
        records_get(snapshot, reference, VMT_RECORD_FUNCTION, sizeof(*function));

    *frame = (struct stack_frame){.line = line};
    if (function) {
        frame->file = records_text(snapshot, function->file);
        frame->function = records_text(snapshot, function->name);
        frame->first_line = function->first_line;
    }
    return function;
}

static int compare_references(const void *a, const void *b)
{
    uint32_t left = *(const uint32_t *)a, right = *(const uint32_t *)b;

    return (left > right) - (left < right);
}

/* A call on the way out from a site, and where the stack of its callers is kept. */
struct link {
    const struct vmt_call *call;
    const struct stack **callers;
};

static bool find_link(const struct calls *calls, uint32_t reference, struct link *link)
{
    const struct records *records = calls->records;
    const uint32_t *found = bsearch(&reference, records->references, records->count,
                                    sizeof(reference), compare_references);

    link->call = found ? call_at(calls, reference) : NULL;
    link->callers = found ? &calls->callers[found - records->references] : NULL;
    return link->call;
}

static int join(struct calls *calls, struct link inner, struct link outer)
{
    static const struct stack_frame left_out = {.function = CALLS_LEFT_OUT};
    struct stack_frame frame;
    int err = 0;

    /* A stack that has lost its outermost frames hangs from a call of no function. */
    if (read_frame(calls, outer.call->function, inner.call->line, &frame) || !inner.call->cut)
        err = stacks_push(&calls->table, *outer.callers, &frame, inner.callers);
    else
        *inner.callers = *outer.callers;
    if (err || !inner.call->cut)
        return err;
    calls->cut = true;
    return stacks_push(&calls->table, *inner.callers, &left_out, inner.callers);
}

/* Gives the key a stack, unless the callers are damaged. Each must be one less deep. */
static int add_stack(struct calls *calls, uint32_t reference, const struct stack_frame *innermost,
                     struct key *key)
{
    struct link path[VMT_DEPTH_LIMIT + 1];
    const struct stack *stack;
    size_t last = 0;
    int err = 0;

    if (!calls->callers)
        calls->callers = memory_alloc(calls->records->count, sizeof(stack));
    if (!find_link(calls, reference, path) || path->call->depth - 1 > VMT_DEPTH_LIMIT)
        return 0;
    for (; path[last].call->depth > 1 && !*path[last].callers; last++) {
        if (!find_link(calls, path[last].call->caller, &path[last + 1]) ||
            path[last + 1].call->depth != path[last].call->depth - 1)
            return 0;
    }
    for (; !err && last > 0; last--)
        err = join(calls, path[last - 1], path[last]);
    if (!err)
        err = stacks_push(&calls->table, *path->callers, innermost, &stack);
    if (!err) {
        key->by |= BY_STACK;
        key->stack = stack;
    }
    return err;
}

static void add_thread(const struct snapshot *snapshot, uint32_t reference, struct key *key)
{
    const struct vmt_thread_record *thread =
        records_get(snapshot, reference, VMT_RECORD_THREAD, sizeof(*thread));

    if (!thread)
        return;
    key->by |= BY_THREAD;
    key->tid = (uint32_t)thread->tid;
    key->thread = records_text(snapshot, thread->name);
}

int calls_describe(struct calls *calls, const struct vmt_site *site, unsigned by, struct key *key)
{
    const struct vmt_call *call = call_at(calls, site->function);
    struct stack_frame frame;

    if (call && by & BY_THREAD)
        add_thread(calls->records->snapshot, call->thread, key);
    if (!read_frame(calls, call ? call->function : site->function, site->line, &frame))
        return 0;
    key->by |= by & BY_PLACE;
    key->file = frame.file;
    key->function = frame.function;
    key->first_line = frame.first_line;
    key->line = frame.line;
    return call && by & BY_STACK ? add_stack(calls, site->function, &frame, key) : 0;
}

void calls_clear(struct calls *calls)
{
    stacks_clear(&calls->table);
    free(calls->callers);
}
