// PyCode_Addr2Line() reads a line table from its start, so asking it about
// each line of a long module takes quadratic time. Long tables are therefore
// decoded once, and the latest few hundred are kept.
#include "Python.h"

#include "python/host.h"
#include "python/lines.h"
#include "runtime/block.h"
#include "runtime/memory.h"

#define SHORT_TABLE 1024 // bytes
#define CODE_UNIT 2      // bytes
#define SETS 64
#define WAYS 4

typedef struct {
    size_t size;
    const PyCodeObject *code;
    uint32_t version; // addresses are reused, and versions are not
    int lines[];
} Decoded;

struct _vmtally_lines {
    Decoded *sets[SETS][WAYS];
    unsigned evictions;
};

static void
replace(Decoded **entry, Decoded *decoded)
{
    Decoded *old = *entry;
    VMT_PUBLISH(*entry, decoded);
    if (old != NULL) {
        vmt_unmap(old, old->size);
    }
}

void
vmt_lines_forget(struct _vmtally_lines **lines)
{
    struct _vmtally_lines *kept = *lines;
    VMT_PUBLISH(*lines, NULL);
    for (int i = 0; kept != NULL && i < SETS * WAYS; i++) {
        replace(&kept->sets[i / WAYS][i % WAYS], NULL);
    }
    vmt_unmap(kept, sizeof(*kept));
}

static PyCodeAddressRange
whole_table(PyCodeObject *code)
{
    const PyCodeObject *fields = VMT_AS(PyCodeObject, code);
    const uint8_t *table = (void *)PyBytes_AsString(fields->co_linetable);
    return (PyCodeAddressRange){
        .ar_start = -1,
        .ar_line = -1,
        .opaque = {fields->co_firstlineno, table,
                   table + Py_SIZE(fields->co_linetable)},
    };
}

static Decoded *
decode(PyCodeObject *code)
{
    size_t size = sizeof(Decoded) + Py_SIZE(code) * sizeof(int);
    Decoded *decoded = vmt_map(size);
    if (decoded == NULL) {
        return NULL;
    }
    *decoded = (Decoded){size, code, VMT_AS(PyCodeObject, code)->co_version};
    PyCodeAddressRange range = whole_table(code);
    for (int i = 0; i < Py_SIZE(code); i++) {
        decoded->lines[i] = _PyCode_CheckLineNumber(i * CODE_UNIT, &range);
    }
    return decoded;
}

static const Decoded *
find(struct _vmtally_lines **kept, PyCodeObject *code, uint32_t version)
{
    if (*kept == NULL && (*kept = vmt_map(sizeof(**kept))) == NULL) {
        return NULL;
    }
    Decoded **set = (*kept)->sets[version % SETS];
    unsigned way = 0;
    for (; way < WAYS && set[way] != NULL; way++) {
        if (set[way]->code == code && set[way]->version == version) {
            return set[way];
        }
    }
    Decoded *decoded = decode(code);
    if (decoded != NULL) {
        replace(&set[way < WAYS ? way : (*kept)->evictions++ % WAYS], decoded);
    }
    return decoded;
}

// As PyCode_Addr2Line().
static int
look_up(struct _vmtally_lines **kept, PyCodeObject *code, int index)
{
    const PyCodeObject *fields = VMT_AS(PyCodeObject, code);
    if (index < 0) {
        return fields->co_firstlineno;
    }
    if (index >= Py_SIZE(code)) {
        return -1;
    }
    // A version of 0 means that CPython has run out of them.
    if (kept != NULL && Py_SIZE(fields->co_linetable) > SHORT_TABLE &&
        fields->co_version != 0) {
        const Decoded *decoded = find(kept, code, fields->co_version);
        if (decoded != NULL) {
            return decoded->lines[index];
        }
    }
    PyCodeAddressRange range = whole_table(code);
    return _PyCode_CheckLineNumber(index * CODE_UNIT, &range);
}

int
vmt_line_of(struct _vmtally_lines **kept, PyCodeObject *code, int index)
{
    int line = look_up(kept, code, index);
    // A handler's first instruction has no line, but its `except` has.
    if (line < 0) {
        line = look_up(kept, code, index + 1);
    }
    return line < 0 ? 0 : line;
}
