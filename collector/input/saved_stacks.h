/* The tables "frames" and "stacks" of a saved result, to which its rows refer by index. */
#ifndef INPUT_SAVED_STACKS_H
#define INPUT_SAVED_STACKS_H

#include "input/json_reader.h"
#include "model/stack.h"

/* Start from all zeros but for the table, which gets what is read. */
struct saved_stacks {
    struct stacks *table;
    const struct stack_frame **frames;
    size_t frame_count;
    const struct stack **stacks;
    size_t stack_count;
};

/* In this order. */
void saved_stacks_read_frames(struct json_reader *reader, struct saved_stacks *saved);
void saved_stacks_read(struct json_reader *reader, struct saved_stacks *saved);

/* Reads an index, and gives that stack. NULL for null, and after a fault. */
const struct stack *saved_stacks_read_index(struct json_reader *reader,
                                            const struct saved_stacks *saved);

void saved_stacks_release(struct saved_stacks *saved);

#endif
