/* Writing protocol buffers, as far as pprof needs: less code than generating it would take. */
#ifndef FORMAT_PROTOBUF_H
#define FORMAT_PROTOBUF_H

#include <stddef.h>
#include <stdint.h>

/* All zeros is empty. */
struct protobuf {
    unsigned char *bytes;
    size_t size;
    size_t room;
};

void protobuf_release(struct protobuf *message);

/* An item of a packed list, which is then added as a nested message is. */
void protobuf_item(struct protobuf *list, uint64_t value);

void protobuf_number(struct protobuf *message, unsigned field, uint64_t value);
void protobuf_bytes(struct protobuf *message, unsigned field, const void *bytes, size_t size);

/* Adds `inner` as a field, and empties it. */
void protobuf_nest(struct protobuf *message, unsigned field, struct protobuf *inner);

#endif
