#include "model/stack.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/array.h"
#include "base/memory.h"
#include "base/text.h"

#define BLOCK_STACKS 256

struct frame_identity {
    uint32_t file;
    uint32_t function;
    int32_t first_line;
    int32_t line;
    uint32_t kind;
};

struct stack_identity {
    uint32_t caller; /* its number plus 1, or 0 */
    uint32_t frame;
};

struct stack_copy {
    uint64_t table;
    const void *ours;
};

const char *const frame_kind_names[FRAME_KINDS] = {"python", "native", "task"};

void stacks_clear(struct stacks *stacks)
{
    for (size_t i = 0; i < stacks_frame_count(stacks); i++)
        free(stacks->frames[i]);
    for (size_t i = 0; i < stacks->block_count; i++)
        free(stacks->blocks[i]);
    interner_clear(&stacks->texts);
    interner_clear(&stacks->frame_identities);
    interner_clear(&stacks->identities);
    free(stacks->frames);
    free(stacks->blocks);
    free(stacks->copies.by_number);
    free(stacks->frame_copies.by_number);
    free(stacks->path);
    *stacks = (struct stacks){0};
}

size_t stacks_count(const struct stacks *stacks)
{
    return stacks->identities.count;
}

const struct stack *stacks_at(const struct stacks *stacks, size_t number)
{
    return &stacks->blocks[number / BLOCK_STACKS][number % BLOCK_STACKS];
}

size_t stacks_frame_count(const struct stacks *stacks)
{
    return stacks->frame_identities.count;
}

const struct stack_frame *stacks_frame_at(const struct stacks *stacks, size_t number)
{
    return stacks->frames[number];
}

/* These hashes only put stacks in order, so a collision costs nothing but time. */
static uint64_t mix(uint64_t hash, uint64_t word)
{
    hash = (hash ^ word) * 0x9e3779b97f4a7c15ULL;
    return (hash ^ hash >> 29) + 1;
}

static uint64_t mix_text(uint64_t hash, const char *text)
{
    do
        hash = mix(hash, (unsigned char)*text);
    while (*text++);
    return hash;
}

static int append_frame(struct stacks *stacks, const struct frame_identity *identity,
                        uint32_t *number)
{
    /* Not an address, which a later table could have again. */
    static _Atomic uint64_t last_serial;
    size_t count = stacks_frame_count(stacks);

    if (count == STACKS_LIMIT)
        return -ERANGE;

    struct stack_frame *frame = memory_alloc(1, sizeof(*frame));
    *number = interner_add(&stacks->frame_identities, identity, sizeof(*identity));
    if (!stacks->serial)
        stacks->serial = ++last_serial;
    *frame = (struct stack_frame){.file = stacks->texts.entries[identity->file].bytes,
                                  .function = stacks->texts.entries[identity->function].bytes,
                                  .first_line = identity->first_line,
                                  .line = identity->line,
                                  .kind = identity->kind,
                                  .number = *number,
                                  .table = stacks->serial};
    frame->hash =
        mix_text(mix_text(mix(frame->first_line, frame->kind), frame->file), frame->function);
    frame->hash = mix(frame->hash, frame->line);
    ARRAY_APPEND(stacks->frames, count, frame);
    return 0;
}

int stacks_add_frame(struct stacks *stacks, const struct stack_frame *frame,
                     const struct stack_frame **kept)
{
    struct frame_identity identity = {
        .first_line = frame->first_line, .line = frame->line, .kind = frame->kind};
    uint32_t number;
    int err = 0;

    identity.file = interner_add_text(&stacks->texts, frame->file ? frame->file : "");
    identity.function = interner_add_text(&stacks->texts, frame->function ? frame->function : "");
    if (!interner_find(&stacks->frame_identities, &identity, sizeof(identity), &number))
        err = append_frame(stacks, &identity, &number);
    if (!err)
        *kept = stacks->frames[number];
    return err;
}

static struct stack_identity identity_of(const struct stack *caller, uint32_t frame)
{
    return (struct stack_identity){caller ? caller->number + 1 : 0, frame};
}

/* The path has room for the deepest stack. */
static void reserve_path(struct stacks *stacks, uint32_t depth)
{
    if (depth <= stacks->path_room)
        return;

    stacks->path_room = MAX(2 * depth, 64);
    stacks->path = memory_resize(stacks->path, stacks->path_room, sizeof(struct stack *));
}

static int append_stack(struct stacks *stacks, const struct stack *caller,
                        const struct stack_frame *frame, uint32_t *number)
{
    const struct stack_identity identity = identity_of(caller, frame->number);
    uint32_t depth = caller ? caller->depth + 1 : 1;

    if (depth > STACK_DEPTH_LIMIT || stacks_count(stacks) == STACKS_LIMIT)
        return -ERANGE;
    reserve_path(stacks, depth);
    if (stacks_count(stacks) == (size_t)stacks->block_count * BLOCK_STACKS)
        ARRAY_APPEND(stacks->blocks, stacks->block_count,
                     memory_alloc(BLOCK_STACKS, sizeof(struct stack)));
    *number = interner_add(&stacks->identities, &identity, sizeof(identity));
    stacks->blocks[*number / BLOCK_STACKS][*number % BLOCK_STACKS] =
        (struct stack){caller, frame, *number, depth, mix(caller ? caller->hash : 0, frame->hash)};
    return 0;
}

int stacks_push(struct stacks *stacks, const struct stack *caller, const struct stack_frame *frame,
                const struct stack **stack)
{
    /* A changed copy of one of our frames has its number, but not its address. */
    bool ours =
        frame->number < stacks_frame_count(stacks) && stacks->frames[frame->number] == frame;
    int err = ours ? 0 : stacks_add_frame(stacks, frame, &frame);
    uint32_t number;

    if (err)
        return err;

    const struct stack_identity identity = identity_of(caller, frame->number);
    if (!interner_find(&stacks->identities, &identity, sizeof(identity), &number))
        err = append_stack(stacks, caller, frame, &number);
    if (!err)
        *stack = stacks_at(stacks, number);
    return err;
}

static const void *copy_of(const struct stack_copies *copies, uint64_t table, uint32_t number)
{
    return number < copies->count && copies->by_number[number].table == table
               ? copies->by_number[number].ours
               : NULL;
}

static void remember(struct stack_copies *copies, uint64_t table, uint32_t number, const void *ours)
{
    if (number >= copies->count) {
        uint32_t count = MAX(2 * number, BLOCK_STACKS);
        struct stack_copy *grown = memory_resize(copies->by_number, count, sizeof(*grown));

        memset(grown + copies->count, 0, (count - copies->count) * sizeof(*grown));
        *copies = (struct stack_copies){grown, count};
    }
    copies->by_number[number] = (struct stack_copy){table, ours};
}

static const struct stack *known_copy(const struct stacks *stacks, const struct stack *stack)
{
    uint64_t table = stack->frame->table;

    return table == stacks->serial ? stack : copy_of(&stacks->copies, table, stack->number);
}

/* Our equal of another table's frame if it is known, and otherwise that frame. */
static const struct stack_frame *nearest_frame(const struct stacks *stacks,
                                               const struct stack_frame *frame)
{
    const struct stack_frame *ours = copy_of(&stacks->frame_copies, frame->table, frame->number);

    return ours ? ours : frame;
}

static void remember_copy(struct stacks *stacks, const struct stack *theirs,
                          const struct stack *ours)
{
    remember(&stacks->copies, theirs->frame->table, theirs->number, ours);
    remember(&stacks->frame_copies, theirs->frame->table, theirs->frame->number, ours->frame);
}

/* Puts the stack and its callers in the path, up to one whose copy is known. Gives that copy. */
static const struct stack *climb(struct stacks *stacks, const struct stack *stack, uint32_t *steps)
{
    const struct stack *copy = NULL;

    for (*steps = 0; stack && !(copy = known_copy(stacks, stack)); stack = stack->caller)
        stacks->path[(*steps)++] = stack;
    return copy;
}

int stacks_add(struct stacks *stacks, const struct stack *stack, const struct stack **kept)
{
    uint32_t steps;

    reserve_path(stacks, stack->depth);
    for (*kept = climb(stacks, stack, &steps); steps > 0; steps--) {
        const struct stack *theirs = stacks->path[steps - 1];
        int err = stacks_push(stacks, *kept, nearest_frame(stacks, theirs->frame), kept);

        if (err)
            return err;
        remember_copy(stacks, theirs, *kept);
    }
    return 0;
}

static bool find_frame(const struct stacks *stacks, const struct stack_frame *frame,
                       uint32_t *number)
{
    struct frame_identity named = {
        .first_line = frame->first_line, .line = frame->line, .kind = frame->kind};

    *number = frame->number;
    return frame->table == stacks->serial ||
           (interner_find(&stacks->texts, frame->file, strlen(frame->file), &named.file) &&
            interner_find(&stacks->texts, frame->function, strlen(frame->function),
                          &named.function) &&
            interner_find(&stacks->frame_identities, &named, sizeof(named), number));
}

static const struct stack *find_callee(const struct stacks *stacks, const struct stack *caller,
                                       const struct stack_frame *frame)
{
    uint32_t number;

    if (!find_frame(stacks, frame, &number))
        return NULL;

    const struct stack_identity identity = identity_of(caller, number);
    return interner_find(&stacks->identities, &identity, sizeof(identity), &number)
               ? stacks_at(stacks, number)
               : NULL;
}

const struct stack *stacks_find(struct stacks *stacks, const struct stack *stack)
{
    uint32_t steps;

    if (stack->depth > stacks->path_room)
        return NULL;

    const struct stack *found = climb(stacks, stack, &steps);
    for (; steps > 0; steps--) {
        found = find_callee(stacks, found, nearest_frame(stacks, stacks->path[steps - 1]->frame));
        if (!found)
            return NULL;
        remember_copy(stacks, stacks->path[steps - 1], found);
    }
    return found;
}

static int compare_frames(const struct stack_frame *a, const struct stack_frame *b)
{
    int order = a == b ? 0 : strcmp(a->file, b->file);

    if (!order && a != b)
        order = strcmp(a->function, b->function);
    if (!order)
        order = COMPARE(a->first_line, b->first_line);
    return order ?: COMPARE(a->line, b->line) ?: COMPARE(a->kind, b->kind);
}

int stack_compare(const struct stack *a, const struct stack *b)
{
    int order = COMPARE(a->depth, b->depth);

    /* The hash nearly always ends this at once, however many frames they have in common. */
    for (; !order && a != b; a = a->caller, b = b->caller) {
        order = compare_frames(a->frame, b->frame);
        if (!order)
            order = COMPARE(a->hash, b->hash);
    }
    return order;
}

bool stack_frame_is_method(const struct stack_frame *frame, const char *file, const char *method)
{
    return strcmp(frame->function, method) == 0 ||
           (strcmp(frame->function, strchr(method, '.') + 1) == 0 &&
            text_ends_with(frame->file, file));
}
