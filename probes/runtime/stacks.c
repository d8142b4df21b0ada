#include "runtime/stacks.h"

#include "runtime/memory.h"

/* A walk from a hit out to a frame that has a note, or to the outermost. */
struct walk {
    struct vmt_writer *writer;
    size_t length, reach;
    struct vmt_frame caller; /* the hit's nearest */
    uint32_t call;           /* of the frame that had a note, or 0 */
    int32_t line;            /* which that frame is at */
};

/* A frame's function and line, whoever has called it. */
static struct vmt_step step_of(struct vmt_writer *writer, const struct vmt_hit *hit,
                               struct vmt_frame frame)
{
    struct vmt_row_entry entry = {.key = {frame.where, frame.version, VMT_CACHED_PLACE, 0, 0, 0}};

    entry.value = vmt_rows_cached(writer, entry.key);
    if (!entry.value) {
        entry.value = (uint64_t)(uint32_t)vmt_host_line(hit) << 32;
        vmt_lock();
        entry.value |= vmt_rows_function(hit);
        vmt_unlock();
        vmt_rows_remember(writer, entry, false);
    }
    return (struct vmt_step){frame.address, (uint32_t)entry.value, (int32_t)(entry.value >> 32)};
}

/* A long walk keeps its first and its last steps. Those between are too deep to matter. */
static struct vmt_step *step_at(const struct walk *walk, size_t index)
{
    if (index >= VMT_DEPTH_LIMIT)
        index = VMT_DEPTH_LIMIT + index % VMT_DEPTH_LIMIT;
    return &walk->writer->stacks->steps[index];
}

static bool visit_caller(const struct vmt_hit *hit, void *context)
{
    struct walk *walk = context;
    struct vmt_frame frame = vmt_host_frame(hit);
    struct vmt_step step = step_of(walk->writer, hit, frame);

    if (walk->length == 1)
        walk->caller = frame;
    walk->call = frame.address ? vmt_stacks_noted(walk->writer, frame.address) : 0;
    if (walk->call)
        walk->line = step.line;
    else
        *step_at(walk, walk->length++) = step;
    return !walk->call && walk->length < walk->reach;
}

/* Past either limit a function keeps only the callers that it had until then. The last quarter of
 * the rows is left for such calls and for sites. */
static uint32_t intern_call(struct vmt_call call)
{
    const struct vmt_call *caller;
    uint32_t known;

    if (call.function == VMT_NO_ROOM || call.caller == VMT_NO_ROOM || call.thread == VMT_NO_ROOM)
        return VMT_NO_ROOM;
    caller = call.caller ? vmt_at(call.caller) : NULL;
    call.record = (struct vmt_record){VMT_RECORD_CALL, sizeof(call)};
    call.depth = caller ? caller->depth + 1 : 1;
    if (caller && caller->cut) {
        uint32_t function = call.function;

        call = *caller;
        call.function = function;
    } else if (caller && vmt_block_is_nearly_full(VMT_PART_ROWS)) {
        known = vmt_block_find(VMT_PART_ROWS, &call.record, sizeof(call));
        if (known)
            return known;
        call.cut = 1;
    }
    call.cut |= call.depth > VMT_DEPTH_LIMIT;
    return vmt_rows_intern(&call.record, sizeof(call));
}

/* Goes back in, and notes each frame's call. Returns the last, whose caller is left in `call`. */
static uint32_t descend(const struct walk *walk, struct vmt_call *call)
{
    uint32_t reference = walk->call;

    call->line = walk->line;
    for (size_t index = walk->length; index-- > 0;) {
        const struct vmt_step *step;

        if (index >= VMT_DEPTH_LIMIT && index + VMT_DEPTH_LIMIT < walk->length)
            index = VMT_DEPTH_LIMIT - 1;
        step = step_at(walk, index);
        call->caller = reference;
        call->function = step->function;
        reference = intern_call(*call);
        if (step->frame)
            vmt_stacks_take_note(walk->writer, step->frame, reference);
        call->line = step->line;
    }
    return reference;
}

uint32_t vmt_stacks_find_within(struct vmt_writer *writer, const struct vmt_hit *hit,
                                uint32_t thread, size_t reach)
{
    struct vmt_frame frame = vmt_host_frame(hit);
    struct walk walk = {.writer = writer, .length = 1, .reach = reach};
    struct vmt_call call = {.thread = thread};
    struct vmt_row_entry entry;

    if (!writer->stacks)
        VMT_PUBLISH(writer->stacks, vmt_map(sizeof(*writer->stacks)));
    if (!writer->stacks) {
        __atomic_or_fetch(&vmt_block->flags, VMT_BLOCK_ROWS_FULL, __ATOMIC_RELAXED);
        return VMT_NO_ROOM;
    }
    *step_at(&walk, 0) = step_of(writer, hit, frame);
    vmt_host_visit_callers(hit, visit_caller, &walk);
    vmt_lock();
    /* Where the walk has stopped is no root, and each depth would make a tree of its own. */
    if (walk.length == reach) {
        walk.length = 1;
        walk.call = intern_call(call);
        call.cut = 1;
    }
    entry.value = descend(&walk, &call);
    vmt_unlock();
    entry.key = vmt_stacks_key(walk.caller, call.caller, frame.version);
    if (frame.version && !vmt_rows_cached(writer, entry.key))
        vmt_rows_remember(writer, entry, false);
    return (uint32_t)entry.value;
}

void vmt_stacks_forget(struct vmt_writer *writer)
{
    struct vmt_stacks *stacks = writer->stacks;

    VMT_PUBLISH(writer->stacks, NULL);
    vmt_unmap(stacks, sizeof(*stacks));
}
