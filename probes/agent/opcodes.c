#include "agent/opcodes.h"

#include <vmtally/versions.h>

#include "agent/abi.h"

struct known_opcodes opcodes_known;

/* Importing `opcode` for the names would change sys.modules behind the program's back. */
const char *opcode_name(int opcode)
{
    return opcode >= 0 ? vmt_version_find(abi_minor())->opcode_names[opcode] : NULL;
}

int opcode_number(const char *name)
{
    int opcode = UINT8_MAX;

    while (opcode >= 0 && strcmp(opcode_name(opcode), name) != 0)
        opcode--;
    return opcode;
}

void opcodes_learn(void)
{
    if (opcodes_known.resume)
        return;
    opcodes_known = (struct known_opcodes){
        .raise_varargs = opcode_number("RAISE_VARARGS"),
        .for_iter = opcode_number("FOR_ITER"),
        .send = opcode_number("SEND"),
        .resume = opcode_number("RESUME"),
        .yield_value = opcode_number("YIELD_VALUE"),
        .return_value = opcode_number("RETURN_VALUE"),
        .return_const = opcode_number(abi_minor() < 14 ? "RETURN_CONST" : "RETURN_VALUE"),
    };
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
