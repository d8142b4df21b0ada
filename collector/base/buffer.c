#include "base/buffer.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

static ssize_t take(void *cookie, const char *bytes, size_t size)
{
    struct buffer *buffer = cookie;
    size_t needed = buffer->size + size + 1;

    if (!buffer->failed && needed > buffer->capacity) {
        size_t capacity = MAX(needed, 2 * buffer->capacity);
        char *grown = realloc(buffer->bytes, capacity);

        buffer->failed = !grown;
        if (grown) {
            buffer->bytes = grown;
            buffer->capacity = capacity;
        }
    }
    if (buffer->failed)
        return 0;
    *(char *)mempcpy(buffer->bytes + buffer->size, bytes, size) = '\0';
    buffer->size += size;
    return (ssize_t)size;
}

int buffer_open(struct buffer *buffer)
{
    *buffer = (struct buffer){.bytes = calloc(1, 1), .capacity = 1};
    if (buffer->bytes)
        buffer->stream = fopencookie(buffer, "w", (cookie_io_functions_t){.write = take});
    return buffer->stream ? 0 : -ENOMEM;
}

int buffer_flush(struct buffer *buffer)
{
    return fflush(buffer->stream) || buffer->failed ? -ENOMEM : 0;
}

void buffer_empty(struct buffer *buffer)
{
    buffer->bytes[0] = '\0';
    buffer->size = 0;
}

void buffer_close(struct buffer *buffer)
{
    if (buffer->stream)
        fclose(buffer->stream);
    free(buffer->bytes);
    *buffer = (struct buffer){0};
}
