#include "agent/opcodes.h"

#include <vmtally/counts.h>
#include <vmtally/doorbell.h>

#include "agent/abi.h"
#include "python/module.h"

static char names[VMT_OPCODES][48];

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

const struct known_opcodes *opcodes_known(void)
{
    static const struct known_opcodes versions[VMT_AGENT_NEWEST - VMT_AGENT_OLDEST + 1] = {
        {130, 93, 123, 151, 150, 83, 121},
        {101, 72, 104, 149, 118, 36, 103},
        {104, 70, 106, 128, 120, 35, 35},
        {103, 68, 105, 128, 119, 33, 33},
    };

    return &versions[abi_minor() - VMT_AGENT_OLDEST];
}

void opcodes_learn_names(void)
{
    PyObject *module = names[0][0] ? NULL : PyImport_ImportModule("opcode");
    PyObject *list = module ? PyObject_GetAttrString(module, "opname") : NULL;

    for (int opcode = 0; list && opcode < VMT_OPCODES; opcode++) {
        PyObject *name = PySequence_GetItem(list, opcode);
        struct vmt_text_buffer text = VMT_TEXT(names[opcode]);

        if (name && PyUnicode_Check(name))
            vmt_host_add_str(&text, name);
        vmt_text_end(&text);
        Py_XDECREF(name);
        PyErr_Clear();
    }
    Py_XDECREF(list);
    Py_XDECREF(module);
    PyErr_Clear();
}

const char *opcode_name(int opcode)
{
    return opcode >= 0 && names[opcode][0] ? names[opcode] : NULL;
}
