/* Names as UTF-8 in a bounded buffer. Nothing here allocates. */
#ifndef RUNTIME_TEXT_H
#define RUNTIME_TEXT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct vmt_text_buffer {
    char *bytes;
    size_t size;
    size_t length;
    bool cut;
    uint32_t hash; /* of what did not fit */
};

#define VMT_TEXT(array) ((struct vmt_text_buffer){.bytes = (array), .size = sizeof(array)})

void vmt_text_add_bytes(struct vmt_text_buffer *text, const char *utf8, size_t size);
void vmt_text_add(struct vmt_text_buffer *text, const char *utf8);
/* NUL and lone surrogates become the escapes that Python's repr() gives them. */
void vmt_text_add_character(struct vmt_text_buffer *text, uint32_t character);
void vmt_text_add_wide(struct vmt_text_buffer *text, const wchar_t *wide);

/* Terminates the text. One that was cut ends in an ellipsis and a hash of the rest, so that names
 * which differ only past the cut stay apart. */
const char *vmt_text_end(struct vmt_text_buffer *text);

#endif
