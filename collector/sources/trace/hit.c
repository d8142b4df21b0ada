#include "sources/trace/hit.h"

#include <string.h>

#include "base/text.h"

struct bytes {
    const char *at;
    size_t left;
};

/* The next NUL-terminated text, or NULL. */
static const char *take_text(struct bytes *bytes)
{
    const char *text = bytes->at, *end = memchr(text, '\0', bytes->left);

    if (!end)
        return NULL;
    bytes->left -= (size_t)(end + 1 - text);
    bytes->at = end + 1;
    return text;
}

static bool take_caller(struct bytes *stack, struct hit_place *caller)
{
    const char *line;
    uint64_t number;

    caller->file = take_text(stack);
    caller->function = take_text(stack);
    line = take_text(stack);
    if (!line || !text_parse_count(line, &number) || number > INT32_MAX)
        return false;
    caller->line = (int32_t)number;
    return true;
}

/* The text in the next field, or NULL. */
static const char *take_field(struct bytes *bytes, size_t width)
{
    struct bytes field = {bytes->at, width};

    if (width > bytes->left)
        return NULL;
    bytes->at += width;
    bytes->left -= width;
    return take_text(&field);
}

bool hit_decode(const void *data, size_t size, unsigned depth, struct hit *hit)
{
    const struct trace_record *record = data;
    struct bytes bytes;

    if (size < sizeof(*record) || record->probe.role >= VMT_PROBE_COUNT)
        return false;
    bytes = (struct bytes){record->texts, size - sizeof(*record)};
    hit->record = record;
    hit->place.file = take_field(&bytes, record->widths.file);
    hit->place.function = take_field(&bytes, record->widths.function);
    hit->place.line = record->line;
    hit->detail = take_field(&bytes, record->widths.detail);
    if (!hit->place.file || !hit->place.function || !hit->detail || record->stack_size > bytes.left)
        return false;

    bytes.left = record->stack_size;
    hit->more_callers = record->stack_cut;
    for (hit->caller_count = 0; bytes.left; hit->caller_count++) {
        if (hit->caller_count == depth || hit->caller_count == VMT_STACK_DEPTH ||
            !take_caller(&bytes, &hit->callers[hit->caller_count])) {
            hit->more_callers = true;
            break;
        }
    }
    return true;
}
