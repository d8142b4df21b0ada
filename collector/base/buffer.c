#include "base/buffer.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/memory.h"

static ssize_t take(void *cookie, const char *bytes, size_t size)
{
    struct buffer *buffer = cookie;
    size_t needed = buffer->size + size + 1;

    if (needed > buffer->capacity) {
        buffer->capacity = MAX(needed, 2 * buffer->capacity);
        buffer->bytes = memory_resize(buffer->bytes, buffer->capacity, 1);
    }
    *(char *)mempcpy(buffer->bytes + buffer->size, bytes, size) = '\0';
    buffer->size += size;
    return (ssize_t)size;
}

void buffer_open(struct buffer *buffer)
{
    *buffer = (struct buffer){.bytes = memory_alloc(1, 1), .capacity = 1};
    buffer->stream = memory_check(fopencookie(buffer, "w", (cookie_io_functions_t){.write = take}));
}

void buffer_flush(struct buffer *buffer)
{
    fflush(buffer->stream);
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
