#include "format/protobuf.h"

#include <stdlib.h>
#include <string.h>

#define VARINT_SIZE 10

enum wire_type { WIRE_VARINT = 0, WIRE_BYTES = 2 };

void protobuf_release(struct protobuf *message)
{
    free(message->bytes);
}

static bool reserve(struct protobuf *message, size_t more)
{
    if (!message->failed && message->size + more > message->room) {
        size_t room = 2 * (message->size + more);
        unsigned char *bytes = realloc(message->bytes, room);

        message->failed = !bytes;
        if (bytes) {
            message->bytes = bytes;
            message->room = room;
        }
    }
    return !message->failed;
}

void protobuf_item(struct protobuf *list, uint64_t value)
{
    if (!reserve(list, VARINT_SIZE))
        return;
    for (; value >= 0x80; value >>= 7)
        list->bytes[list->size++] = (unsigned char)(value | 0x80);
    list->bytes[list->size++] = (unsigned char)value;
}

void protobuf_number(struct protobuf *message, unsigned field, uint64_t value)
{
    protobuf_item(message, field << 3 | WIRE_VARINT);
    protobuf_item(message, value);
}

void protobuf_bytes(struct protobuf *message, unsigned field, const void *bytes, size_t size)
{
    protobuf_item(message, field << 3 | WIRE_BYTES);
    protobuf_item(message, size);
    if (size && reserve(message, size)) {
        memcpy(message->bytes + message->size, bytes, size);
        message->size += size;
    }
}

void protobuf_nest(struct protobuf *message, unsigned field, struct protobuf *inner)
{
    message->failed |= inner->failed;
    protobuf_bytes(message, field, inner->bytes, inner->size);
    inner->size = 0;
}
