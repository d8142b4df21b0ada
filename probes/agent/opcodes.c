#include "agent/opcodes.h"

#include <vmtally/counts.h>
#include <vmtally/doorbell.h>

#include "agent/abi.h"
#include "agent/opcode_names.h"

_Static_assert(sizeof(opcode_names) / sizeof(*opcode_names) ==
                   VMT_AGENT_NEWEST - VMT_AGENT_OLDEST + 1,
               "each version has its opcodes");

struct known_opcodes opcodes_known;
static char names[VMT_OPCODES][40];

static int number_of(const char *name)
{
    int opcode = VMT_OPCODES - 1;

    while (opcode >= 0 && strcmp(names[opcode], name) != 0)
        opcode--;
    return opcode;
}

void opcodes_learn(void)
{
    const char *rest = opcode_names[abi_minor() - VMT_AGENT_OLDEST];

    if (names[0][0])
        return;
    for (int opcode = 0; *rest; opcode++) {
        size_t length = strcspn(rest, " ");

        memcpy(names[opcode], rest, length);
        rest += length + 1;
    }
    opcodes_known = (struct known_opcodes){
        .raise_varargs = number_of("RAISE_VARARGS"),
        .for_iter = number_of("FOR_ITER"),
        .send = number_of("SEND"),
        .resume = number_of("RESUME"),
        .yield_value = number_of("YIELD_VALUE"),
        .return_value = number_of("RETURN_VALUE"),
        .return_const = number_of(abi_minor() < 14 ? "RETURN_CONST" : "RETURN_VALUE"),
    };
}

const char *opcode_name(int opcode)
{
    return opcode >= 0 ? names[opcode] : NULL;
}

int opcode_at(PyObject *code, int offset)
{
    PyObject *bytes = PyCode_GetCode((PyCodeObject *)code);
    int opcode = -1;

    if (!bytes)
        PyErr_Clear();
    else if (offset >= 0 && offset < Py_SIZE(bytes))
        opcode = (unsigned char)PyBytes_AsString(bytes)[offset];
    Py_XDECREF(bytes);
    return opcode;
}
