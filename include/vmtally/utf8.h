/* For both the VM and the collector. */
#ifndef VMTALLY_UTF8_H
#define VMTALLY_UTF8_H

#include <stddef.h>
#include <stdint.h>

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

#endif
