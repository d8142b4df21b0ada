#include "runtime/text.h"

#include <stdio.h>
#include <string.h>

#include <vmtally/utf8.h>

#define CUT_FORMAT "\xe2\x80\xa6#%08x"
#define CUT_SIZE sizeof("\xe2\x80\xa6#01234567")

/* FNV. Saved results hold these hashes, so it cannot change. */
static uint32_t hash_more(uint32_t hash, const char *bytes, size_t size)
{
    for (size_t i = 0; i < size; i++)
        hash = (hash ^ (unsigned char)bytes[i]) * 16777619;
    return hash;
}

void vmt_text_add_bytes(struct vmt_text_buffer *text, const char *utf8, size_t size)
{
    size_t room = text->size - 1 - text->length, fits = size < room ? size : room;

    memcpy(text->bytes + text->length, utf8, fits);
    text->length += fits;
    if (fits < size) {
        text->cut = true;
        text->hash = hash_more(text->hash, utf8 + fits, size - fits);
    }
}

void vmt_text_add(struct vmt_text_buffer *text, const char *utf8)
{
    vmt_text_add_bytes(text, utf8, strlen(utf8));
}

void vmt_text_add_character(struct vmt_text_buffer *text, uint32_t character)
{
    bool is_surrogate = character >= 0xd800 && character <= 0xdfff;
    char bytes[12];
    size_t size;

    if (character && !is_surrogate)
        size = vmt_utf8_encode(character, bytes);
    else
        size = (size_t)snprintf(bytes, sizeof(bytes), character ? "\\u%04x" : "\\x%02x", character);
    vmt_text_add_bytes(text, bytes, size);
}

void vmt_text_add_wide(struct vmt_text_buffer *text, const wchar_t *wide)
{
    for (; *wide; wide++)
        vmt_text_add_character(text, (uint32_t)*wide);
}

const char *vmt_text_end(struct vmt_text_buffer *text)
{
    if (text->cut) {
        size_t keep = text->size - CUT_SIZE;
        uint32_t hash;

        while (keep > 0 && (text->bytes[keep] & 0xc0) == 0x80)
            keep--;
        hash = hash_more(text->hash, text->bytes + keep, text->length - keep);
        text->length = keep + (size_t)snprintf(text->bytes + keep, CUT_SIZE, CUT_FORMAT, hash);
    }
    text->bytes[text->length] = '\0';
    return text->bytes;
}
