// Names as UTF-8 in a bounded buffer. Nothing here allocates or raises.
#ifndef VMTALLY_VM_TEXT_H
#define VMTALLY_VM_TEXT_H

#include <stdbool.h>

typedef struct {
    char *bytes;
    size_t size;
    size_t length;
    bool cut;
    uint32_t hash; // of what did not fit
} Text;

#define TEXT(array) ((Text){.bytes = (array), .size = sizeof(array)})

extern void _PyVmtally_AddBytes(Text *text, const char *utf8);
// NUL and lone surrogates become the escapes that Python's repr() gives them.
extern void _PyVmtally_AddStr(Text *text, PyObject *str);
extern void _PyVmtally_AddWide(Text *text, const wchar_t *wide);
// A function's or a class's own name; for other objects, their type's.
extern void _PyVmtally_AddName(Text *text, PyObject *object);
// Terminates the text. One that was cut ends in an ellipsis and a hash of the
// rest, so that names which differ only past the cut stay apart.
extern const char *_PyVmtally_EndText(Text *text);

static inline uint32_t
_PyVmtally_Hash(uint32_t hash, const void *bytes, size_t size)
{
    for (size_t i = 0; i < size; i++) {
        hash = (hash ^ ((const unsigned char *)bytes)[i]) * 16777619; // FNV
    }
    return hash;
}

#endif
