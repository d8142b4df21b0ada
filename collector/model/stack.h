/* Call stacks, as a tree in which each stack is its caller's and one more frame. A table holds
 * each frame and each stack once, so two stacks of one table are equal only if their
 * addresses are, and a recursion of depth N takes N nodes.
 *
 * Functions that return int give 0, or -ERANGE past a limit. */
#ifndef MODEL_STACK_H
#define MODEL_STACK_H

#include <vmtally/sampled.h>

#include "base/interner.h"

#define STACK_DEPTH_LIMIT 65536
#define STACKS_LIMIT (1U << 23) /* of stacks, callers included, and also of frames */

struct stack_frame {
    const char *file;
    const char *function;
    int32_t first_line;
    int32_t line; /* that was running, or calling the next frame; 0 if unknown */
    enum frame_kind kind;

    /* Set by the table. */
    uint32_t number;
    uint64_t hash;  /* of the first five fields; the same in every run */
    uint64_t table; /* its serial number */
};

struct stack {
    const struct stack *caller;      /* NULL for an outermost frame */
    const struct stack_frame *frame; /* the innermost */
    uint32_t number;                 /* from 0, and above its caller's */
    uint32_t depth;                  /* from 1 */
    uint64_t hash;
};

extern const char *const frame_kind_names[FRAME_KINDS];

/* All zeros is an empty table. Its frames and stacks never move. */
struct stacks {
    uint64_t serial; /* no other table has had it; 0 while it is empty */

    /* Private. */
    struct interner texts;
    struct interner frame_identities;
    struct stack_frame **frames;
    struct interner identities;
    struct stack **blocks;
    uint32_t block_count;
    struct stack_copies {
        struct stack_copy *by_number;
        uint32_t count;
    } copies, frame_copies;    /* what the stacks and frames of other tables are here */
    const struct stack **path; /* room for the frames of one stack */
    uint32_t path_room;
};

void stacks_clear(struct stacks *stacks);

/* Gives the table's copy of a frame, of which it reads the first five fields. The texts are
 * made valid UTF-8, and NULL is taken as "". */
int stacks_add_frame(struct stacks *stacks, const struct stack_frame *frame,
                     const struct stack_frame **kept);

/* Gives the stack in which `caller`, which is this table's or NULL, calls `frame`. That is
 * quickest with a frame of this table, but any will do. */
int stacks_push(struct stacks *stacks, const struct stack *caller, const struct stack_frame *frame,
                const struct stack **stack);

/* Both give this table's equal of any table's stack; finding gives NULL if there is none. They
 * remember the answer, so going through a whole table takes one step for each stack. */
int stacks_add(struct stacks *stacks, const struct stack *stack, const struct stack **kept);
const struct stack *stacks_find(struct stacks *stacks, const struct stack *stack);

size_t stacks_count(const struct stacks *stacks);
const struct stack *stacks_at(const struct stacks *stacks, size_t number);
size_t stacks_frame_count(const struct stacks *stacks);
const struct stack_frame *stacks_frame_at(const struct stacks *stacks, size_t number);

/* Where a stack is in the source: its innermost frame that is not native, if it has one. */
static inline const struct stack_frame *stack_place(const struct stack *stack)
{
    for (const struct stack *at = stack; at; at = at->caller) {
        if (at->frame->kind != FRAME_NATIVE)
            return at->frame;
    }
    return stack->frame;
}

/* Whether the frame is of a method of the standard library's, as in "/queue.py" and "Queue.get".
 * Before 3.11 a frame does not name its class. */
bool stack_frame_is_method(const struct stack_frame *frame, const char *file, const char *method);

/* A total order that depends only on the frames, for stacks of any tables. */
int stack_compare(const struct stack *a, const struct stack *b);

#endif
