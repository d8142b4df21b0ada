/* A stack on one line, as flame graph tools have it: "outer (a.py:3);inner (a.py:9)". */
#ifndef PRESENT_FORMATS_STACK_TEXT_H
#define PRESENT_FORMATS_STACK_TEXT_H

#include "base/buffer.h"
#include "model/stack.h"

/* Where each stack is written in full, a recursion takes the square of its depth. So a deeper
 * stack than this keeps half as many frames at each end. */
#define STACK_TEXT_DEPTH 2048
#define STACK_TEXT_GAP "(frames left out)"

/* Lists at most `limit` frames and a NULL for the gap, outermost first. Returns how many. */
size_t stack_text_frames(const struct stack *stack, size_t limit,
                         const struct stack_frame *frames[STACK_TEXT_DEPTH + 1]);

/* These write printable text without a semicolon. */
void stack_text_put_name(FILE *out, const char *name);
void stack_text_put_frame(FILE *out, const struct stack_frame *frame);

/* All zeros at first. It remembers the text of frames, which must outlive it. */
struct stack_text {
    struct stack_label *labels;
    size_t label_count;
    struct buffer buffer;
    char *line;
    size_t room;
};

/* Valid until the next call. */
const char *stack_text_of(struct stack_text *text, const struct stack *stack, size_t limit);
void stack_text_release(struct stack_text *text);

#endif
