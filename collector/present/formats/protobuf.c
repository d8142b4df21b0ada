#include "present/formats/protobuf.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

#define VARINT_SIZE 10

enum wire_type { WIRE_VARINT = 0, WIRE_BYTES = 2 };

void protobuf_release(struct protobuf *message)
{
    free(message->bytes);
}

static void reserve(struct protobuf *message, size_t more)
{
    if (message->size + more > message->room) {
        message->room = 2 * (message->size + more);
        message->bytes = memory_resize(message->bytes, message->room, 1);
    }
}

void protobuf_item(struct protobuf *list, uint64_t value)
{
    reserve(list, VARINT_SIZE);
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
    if (size) {
        reserve(message, size);
        memcpy(message->bytes + message->size, bytes, size);
        message->size += size;
    }
}

void protobuf_nest(struct protobuf *message, unsigned field, struct protobuf *inner)
{
    protobuf_bytes(message, field, inner->bytes, inner->size);
    inner->size = 0;
}
