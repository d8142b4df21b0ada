// PyCode_Addr2Line() reads a line table from its start, so asking it about
// each line of a long module takes quadratic time. Long tables are therefore
// decoded once, and the latest few hundred are kept.
#include "Python.h"
#include "pycore_interp.h"

#include "runtime/block.h"
#include "runtime/memory.h"
#include "vm/lines.h"

#define SHORT_TABLE 1024 // bytes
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
_PyVmtally_ForgetLines(PyInterpreterState *interp)
{
    struct _vmtally_lines *kept = interp->vmtally.lines;
    VMT_PUBLISH(interp->vmtally.lines, NULL);
    for (int i = 0; kept != NULL && i < SETS * WAYS; i++) {
        replace(&kept->sets[i / WAYS][i % WAYS], NULL);
    }
    vmt_unmap(kept, sizeof(*kept));
}

static Decoded *
decode(PyCodeObject *code)
{
    size_t size = sizeof(Decoded) + Py_SIZE(code) * sizeof(int);
    Decoded *decoded = vmt_map(size);
    if (decoded == NULL) {
        return NULL;
    }
    *decoded = (Decoded){size, code, code->co_version};
    PyCodeAddressRange range;
    _PyCode_InitAddressRange(code, &range);
    for (int i = 0; i < Py_SIZE(code); i++) {
        decoded->lines[i] =
            _PyCode_CheckLineNumber(i * (int)sizeof(_Py_CODEUNIT), &range);
    }
    return decoded;
}

static const Decoded *
find(struct _vmtally_interp *state, PyCodeObject *code)
{
    if (state->lines == NULL &&
        (state->lines = vmt_map(sizeof(*state->lines))) == NULL) {
        return NULL;
    }
    Decoded **set = state->lines->sets[code->co_version % SETS];
    unsigned way = 0;
    for (; way < WAYS && set[way] != NULL; way++) {
        if (set[way]->code == code && set[way]->version == code->co_version) {
            return set[way];
        }
    }
    Decoded *decoded = decode(code);
    if (decoded != NULL) {
        replace(&set[way < WAYS ? way : state->lines->evictions++ % WAYS],
                decoded);
    }
    return decoded;
}

int
_PyVmtally_LineOf(PyInterpreterState *interp, PyCodeObject *code, int index)
{
    // A version of 0 means that CPython has run out of them.
    if (PyBytes_GET_SIZE(code->co_linetable) > SHORT_TABLE &&
        code->co_version != 0 && index >= 0 && index < Py_SIZE(code)) {
        const Decoded *decoded = find(&interp->vmtally, code);
        if (decoded != NULL) {
            return decoded->lines[index];
        }
    }
    return PyCode_Addr2Line(code, index * (int)sizeof(_Py_CODEUNIT));
}
