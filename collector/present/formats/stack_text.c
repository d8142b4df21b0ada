#include "present/formats/stack_text.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"

/* Where the text of a frame is in the buffer. */
struct stack_label {
    const struct stack_frame *frame;
    size_t start;
    size_t length;
};

size_t stack_text_frames(const struct stack *stack, size_t limit,
                         const struct stack_frame *frames[STACK_TEXT_DEPTH + 1])
{
    bool is_cut = stack->depth > limit;
    size_t count = is_cut ? limit + 1 : stack->depth;

    for (size_t i = count; i-- > 0;) {
        if (is_cut && i == limit / 2) {
            frames[i] = NULL;
            while (stack->depth > i)
                stack = stack->caller;
        } else {
            frames[i] = stack->frame;
            stack = stack->caller;
        }
    }
    return count;
}

static void put_spelled(FILE *out, char character)
{
    fprintf(out, "\\x%02x", character);
}

void stack_text_put_name(FILE *out, const char *name)
{
    text_put_escaped(out, name, ";", put_spelled);
}

void stack_text_put_frame(FILE *out, const struct stack_frame *frame)
{
    stack_text_put_name(out, frame->function);
    fputs(" (", out);
    stack_text_put_name(out, frame->file);
    if (frame->line)
        fprintf(out, ":%" PRId32, frame->line);
    putc(')', out);
}

static const struct stack_label *label_of(struct stack_text *text, const struct stack_frame *frame)
{
    if (frame->number >= text->label_count) {
        size_t count = 2 * (size_t)frame->number + 1;
        struct stack_label *labels = memory_resize(text->labels, count, sizeof(*labels));

        memset(labels + text->label_count, 0, (count - text->label_count) * sizeof(*labels));
        text->labels = labels;
        text->label_count = count;
    }

    struct stack_label *label = &text->labels[frame->number];
    if (label->frame == frame)
        return label;
    if (!text->buffer.stream)
        buffer_open(&text->buffer);

    size_t start = text->buffer.size;
    stack_text_put_frame(text->buffer.stream, frame);
    buffer_flush(&text->buffer);
    *label = (struct stack_label){frame, start, text->buffer.size - start};
    return label;
}

static void append(struct stack_text *text, size_t *used, const char *bytes, size_t length)
{
    if (*used + length >= text->room) {
        text->room = 2 * (*used + length + 1);
        text->line = memory_resize(text->line, text->room, 1);
    }
    *(char *)mempcpy(text->line + *used, bytes, length) = ';';
    *used += length + 1;
}

const char *stack_text_of(struct stack_text *text, const struct stack *stack, size_t limit)
{
    const struct stack_frame *frames[STACK_TEXT_DEPTH + 1];
    size_t count = stack_text_frames(stack, limit, frames);
    size_t used = 0;

    for (size_t i = 0; i < count; i++) {
        const struct stack_label *label = frames[i] ? label_of(text, frames[i]) : NULL;

        if (label)
            append(text, &used, text->buffer.bytes + label->start, label->length);
        else
            append(text, &used, STACK_TEXT_GAP, strlen(STACK_TEXT_GAP));
    }
    text->line[used - 1] = '\0';
    return text->line;
}

void stack_text_release(struct stack_text *text)
{
    buffer_close(&text->buffer);
    free(text->labels);
    free(text->line);
}
