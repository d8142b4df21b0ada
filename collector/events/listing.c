#include "events/listing.h"

#include <stdlib.h>

#include "base/array.h"
#include "base/memory.h"
#include "events/c_stacks.h"
#include "events/merge.h"
#include "events/polling/readings.h"
#include "events/wait_cause.h"
#include "inspect/locks.h"

#define AGREEING_SAMPLES 4

void wait_place_clear(struct wait_place *place)
{
    free(place->cause);
    free(place->region);
    *place = (struct wait_place){0};
}

void wait_place_locate(struct wait_place *place, const struct event_record *event,
                       const struct codes *codes, const struct c_stack *c_stack,
                       struct stacks *stacks, bool is_deep)
{
    struct stack_frame frame;

    place->flags = event->flags;
    place->stack = NULL;
    free(place->region);
    place->region =
        event->region_size ? memory_strdup((const char *)&event->frames[event->depth]) : NULL;
    if (is_deep)
        merge_add_stack(codes, event, c_stack, NULL, stacks, &place->stack);
    else if (event->depth && codes_locate_innermost(codes, event, &frame))
        stacks_push(stacks, NULL, &frame, &place->stack);
    if (event->flags & EVENT_WAITS_FOR_GIL) {
        free(place->cause);
        place->cause = wait_cause_of_gil(event, codes);
    }
}

void listing_take(struct listing *listing, struct stream *stream, pid_t pid)
{
    *listing = (struct listing){.stream = stream, .pid = pid};
    buffer_open(&listing->records);
    listing->error = stream ? stream_list(stream, pid, &listing->records)
                            : readings_list(pid, &listing->records);
    for (size_t at = 0; at + WAIT_RECORD_HEAD <= listing->records.size;) {
        struct wait_record *record = (void *)(listing->records.bytes + at);
        const struct machine *machine = NULL;

        record->program.pid = (uint32_t)pid;
        at += wait_record_size(record);
        if (stream_lists_machines(stream)) {
            machine = (void *)(listing->records.bytes + at);
            at += sizeof(*machine);
        }
        if (at <= listing->records.size)
            ARRAY_APPEND(listing->threads, listing->count,
                         (struct listed_thread){record, .machine = machine});
    }
}

void listing_release(struct listing *listing)
{
    FOR_EACH_THREAD (listing) {
        wait_place_clear(&thread->place);
        free(thread->held);
    }
    free(listing->threads);
    buffer_close(&listing->records);
}

static bool has_stood_still(const struct wait_record *then, const struct listing *now, size_t hint)
{
    for (size_t i = 0; i < now->count; i++) {
        const struct wait_record *record = now->threads[(hint + i) % now->count].record;

        if (record->tid == then->tid)
            return record->to.count == then->to.count &&
                   !((record->flags | then->flags) & WAIT_IS_RUNNING);
    }
    return false;
}

/* If there seem to be several, one has let the lock go inside its `with`. */
static struct listed_thread *find_holder(const struct listing *listing, uint64_t futex)
{
    struct listed_thread *holder = NULL;

    FOR_EACH_THREAD (listing) {
        for (size_t i = 0; futex && thread != holder && i < thread->held_count; i++) {
            if (!lock_has_futex(thread->held[i], futex))
                continue;
            if (holder)
                return NULL;
            holder = thread;
        }
    }
    return holder;
}

static bool is_in_circle(const struct listing *listing, const struct listed_thread *start)
{
    const struct listed_thread *thread = start;

    for (size_t i = 0;
         i < listing->count && thread->holder && !wait_cause_has_timeout(thread->record); i++) {
        thread = thread->holder;
        if (thread == start)
            return true;
    }
    return false;
}

/* A thread that has run meanwhile may hold a lock, but is in no circle. */
static void find_holders(struct listing *listing, const struct listing *later)
{
    FOR_EACH_THREAD (listing) {
        if (thread->is_located &&
            has_stood_still(thread->record, later, (size_t)(thread - listing->threads)))
            thread->holder = find_holder(listing, wait_cause_futex(thread->record));
    }
    FOR_EACH_THREAD (listing) {
        const struct stack *stack = thread->holder ? thread->holder->place.stack : NULL;

        thread->is_deadlocked = is_in_circle(listing, thread);
        if (!stack)
            continue;
        free(thread->place.cause);
        thread->place.cause = memory_printf(CAUSE_LOCK " %s%s", stack_place(stack)->function,
                                            thread->is_deadlocked ? " [deadlock]" : "");
    }
}

static void locate_thread(struct listed_thread *thread, const struct listing_plan *plan)
{
    struct native_record *copy =
        thread->machine ? c_stack_copy(thread->record, thread->machine) : NULL;
    const struct frames *frames;

    reader_mark_entries(copy ? copy->machine.registers[STACK_POINTER] : 0);
    frames = reader_unwind(thread->record, wait_cause_futex(thread->record), plan->wants_regions);
    thread->place.cause = wait_cause_name(thread->record);
    wait_place_locate(&thread->place, frames->record, frames->codes,
                      copy ? natives_unwind(plan->natives, copy) : NULL, plan->stacks, true);
    if (thread->machine && plan->takes_running)
        codes_add_stack(frames->codes, frames->record, plan->stacks, &thread->python_stack);
    if (plan->finds_holders)
        locks_add_held(frames, &thread->held, &thread->held_count);
    free(copy);
}

/* The C frames of a sample among the Python frames; NULL if those have changed. */
static const struct stack *sample_stack(const struct listed_thread *thread,
                                        const struct listing_plan *plan)
{
    struct native_record *copy = c_stack_sample(thread->record, thread->machine);
    const struct stack *python = NULL, *merged = NULL;
    const struct frames *frames;

    if (!copy)
        return NULL;
    reader_begin(&thread->record->program, plan->python);
    reader_mark_entries(copy->machine.registers[STACK_POINTER]);
    frames = reader_unwind(thread->record, 0, false);
    codes_add_stack(frames->codes, frames->record, plan->stacks, &python);
    if (python == thread->python_stack)
        merge_add_stack(frames->codes, frames->record, natives_unwind(plan->natives, copy), NULL,
                        plan->stacks, &merged);
    free(copy);
    return merged;
}

static const struct stack *common_callers(const struct stack *a, const struct stack *b)
{
    while (a && b && a != b) {
        if (a->depth > b->depth)
            a = a->caller;
        else
            b = b->caller;
    }
    return a == b ? a : NULL;
}

static uint32_t python_depth(const struct stack *stack)
{
    uint32_t depth = 0;

    for (; stack; stack = stack->caller)
        depth += stack->frame->kind != FRAME_NATIVE;
    return depth;
}

/* A thread that runs cannot be read at one moment. So it gets only the C frames that stay through
 * several samples, before and after each of which its Python frames are the same. */
static void keep_lasting_frames(struct listed_thread *thread, const struct listing_plan *plan)
{
    const struct stack *lasting =
        thread->record->flags & WAIT_IS_ASLEEP ? NULL : sample_stack(thread, plan);

    for (int i = 1; lasting && i < AGREEING_SAMPLES; i++)
        lasting = common_callers(lasting, sample_stack(thread, plan));
    thread->lacks_c_frames =
        !lasting || python_depth(lasting) != python_depth(thread->python_stack);
    thread->place.stack = thread->lacks_c_frames ? thread->python_stack : lasting;
}

void listing_locate(struct listing *listing, const struct listing_plan *plan)
{
    struct listing later;
    bool has_begun = false;

    FOR_EACH_THREAD (listing) {
        if (!thread->is_located)
            continue;
        if (!has_begun && plan->wants_regions && !plan->python->regions)
            reader_find_agent(listing->pid, plan->python);
        if (!has_begun)
            reader_begin(&thread->record->program, plan->python);
        has_begun = true;
        locate_thread(thread, plan);
    }
    if (!has_begun)
        return;
    listing_take(&later, listing->stream, listing->pid);
    if (plan->finds_holders)
        find_holders(listing, &later);
    FOR_EACH_THREAD (listing) {
        if (!thread->is_located ||
            has_stood_still(thread->record, &later, (size_t)(thread - listing->threads)))
            continue;
        thread->is_located = plan->takes_running;
        if (thread->is_located && thread->machine)
            keep_lasting_frames(thread, plan);
    }
    listing_release(&later);
}
