#include "input/saved_stacks.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "input/values.h"

/* A kind of a later release is shown as any other frame. */
static enum frame_kind read_kind(struct json_reader *reader)
{
    const char *name = json_string(reader);
    enum frame_kind kind = FRAME_KINDS - 1;

    while (kind != FRAME_PYTHON && strcmp(name, frame_kind_names[kind]) != 0)
        kind--;
    return kind;
}

static const struct stack_frame *read_frame(struct json_reader *reader, struct stacks *table)
{
    struct stack_frame frame = {0};
    const struct stack_frame *kept = NULL;
    char *file = NULL;
    char *function = NULL;

    for (json_open(reader, '{'); json_member(reader);) {
        if (strcmp(reader->string, "file") == 0)
            frame.file = values_keep_string(reader, &file);
        else if (strcmp(reader->string, "function") == 0)
            frame.function = values_keep_string(reader, &function);
        else if (strcmp(reader->string, "first_line") == 0)
            frame.first_line = values_key_number(reader);
        else if (strcmp(reader->string, "line") == 0)
            frame.line = values_key_number(reader);
        else if (strcmp(reader->string, "kind") == 0)
            frame.kind = read_kind(reader);
        else
            json_skip(reader);
    }
    if (!reader->fault->error)
        fault_check(reader->fault, stacks_add_frame(table, &frame, &kept));
    free(file);
    free(function);
    return kept;
}

/* An item may repeat an earlier one, so the table's own limit does not bound these lists. */
static void check_room(struct json_reader *reader, size_t count)
{
    fault_check(reader->fault, count < STACKS_LIMIT ? 0 : -ERANGE);
}

void saved_stacks_read_frames(struct json_reader *reader, struct saved_stacks *saved)
{
    for (json_open(reader, '['); json_item(reader);) {
        const struct stack_frame *frame = read_frame(reader, saved->table);

        check_room(reader, saved->frame_count);
        ARRAY_APPEND(saved->frames, saved->frame_count, frame);
    }
}

static const struct stack *read_index(struct json_reader *reader, const struct saved_stacks *saved,
                                      const char *fault)
{
    if (json_null(reader))
        return NULL;

    uint64_t index = json_count(reader);
    if (index >= saved->stack_count)
        fault_set(reader->fault, reader->line, "stack %" PRIu64 " %s", index, fault);
    return reader->fault->error ? NULL : saved->stacks[index];
}

const struct stack *saved_stacks_read_index(struct json_reader *reader,
                                            const struct saved_stacks *saved)
{
    return read_index(reader, saved, "is not in \"stacks\"");
}

static void expect_item(struct json_reader *reader, bool expected)
{
    if (json_item(reader) != expected)
        fault_set(reader->fault, reader->line, "a stack must be a pair: [frame, caller]");
}

static const struct stack *read_stack(struct json_reader *reader, const struct saved_stacks *saved)
{
    const struct stack *stack = NULL;

    json_open(reader, '[');
    expect_item(reader, true);

    uint64_t frame = json_count(reader);
    if (frame >= saved->frame_count)
        fault_set(reader->fault, reader->line, "frame %" PRIu64 " is not in \"frames\"", frame);
    expect_item(reader, true);

    const struct stack *caller =
        read_index(reader, saved, "must come before a stack that it calls");
    expect_item(reader, false);
    if (!reader->fault->error)
        fault_check(reader->fault, stacks_push(saved->table, caller, saved->frames[frame], &stack));
    return stack;
}

void saved_stacks_read(struct json_reader *reader, struct saved_stacks *saved)
{
    for (json_open(reader, '['); json_item(reader);) {
        const struct stack *stack = read_stack(reader, saved);

        check_room(reader, saved->stack_count);
        ARRAY_APPEND(saved->stacks, saved->stack_count, stack);
    }
}

void saved_stacks_release(struct saved_stacks *saved)
{
    free(saved->frames);
    free(saved->stacks);
}
