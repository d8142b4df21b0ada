/* For both the VM and the collector. */
#ifndef VMTALLY_UTF8_H
#define VMTALLY_UTF8_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

/* Returns the number of bytes, 1 to 4, for a code point up to U+10FFFF. A surrogate is
 * encoded like any other. */
static inline size_t vmt_utf8_encode(uint32_t code_point, char bytes[4])
{
    size_t size = 1 + (code_point >= 0x80) + (code_point >= 0x800) + (code_point >= 0x10000);

    for (size_t i = size - 1; i > 0; i--, code_point >>= 6)
        bytes[i] = (char)(0x80 | (code_point & 0x3f));
    bytes[0] = (char)(size == 1 ? code_point : (0xf00U >> size) | code_point);
    return size;
}

/* The longest spelling, \uNNNN, and its NUL. No byte grows more than fourfold. */
#define VMT_SPELLING_SIZE 7

struct vmt_character {
    uint32_t code; /* the byte itself if it is stray */
    unsigned size;
    bool stray;
};

/* Lets surrogates through, so that they can be spelled as Python spells them. */
static inline struct vmt_character vmt_utf8_decode(const char *text)
{
    static const uint32_t least[] = {[2] = 0x80, [3] = 0x800, [4] = 0x10000};
    const unsigned char *bytes = (const unsigned char *)text;
    struct vmt_character single = {bytes[0], 1, bytes[0] >= 0x80};

    if (bytes[0] < 0xc0 || bytes[0] >= 0xf8)
        return single;

    unsigned size = 2 + (bytes[0] >= 0xe0) + (bytes[0] >= 0xf0);
    uint32_t code = bytes[0] & (0x7f >> size);
    for (unsigned i = 1; i < size; i++) {
        if ((bytes[i] & 0xc0) != 0x80)
            return single;
        code = code << 6 | (bytes[i] & 0x3f);
    }
    return code < least[size] || code > 0x10ffff ? single
                                                 : (struct vmt_character){code, size, false};
}

static inline bool vmt_is_invalid(struct vmt_character c)
{
    return c.stray || (c.code >= 0xd800 && c.code <= 0xdfff);
}

static inline bool vmt_is_unprintable(struct vmt_character c)
{
    bool control = c.code < 0x20 || (c.code >= 0x7f && c.code < 0xa0);
    bool breaks_or_turns =
        (c.code >= 0x2028 && c.code <= 0x202e) || (c.code >= 0x2066 && c.code <= 0x2069);

    return vmt_is_invalid(c) || control || breaks_or_turns;
}

static inline char *vmt_spell(char *to, struct vmt_character c)
{
    if (c.size == 1)
        snprintf(to, VMT_SPELLING_SIZE, "\\x%02x", (uint8_t)c.code);
    else
        snprintf(to, VMT_SPELLING_SIZE, "\\u%04x", (uint16_t)c.code);
    return to;
}

#endif
