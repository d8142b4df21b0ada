/* The opcodes of the running version, which are numbered afresh in each. */
#ifndef AGENT_OPCODES_H
#define AGENT_OPCODES_H

#include "Python.h"

#define OPCODES_PLAIN 224 /* no instrumented form has a lower number */

/* Fills in opcodes_known. */
void opcodes_learn(void);

/* Those that bear on where an exception starts. */
extern struct known_opcodes {
    int raise_varargs;
    int for_iter;
    int send;
    int resume;
    int yield_value;
    int return_value;
    int return_const; /* the same from 3.14, which has none */
} opcodes_known __attribute__((visibility("hidden")));

/* The opcode at this offset in bytes as compiled, not as specialized; or -1. */
int opcode_at(PyObject *code, int offset);
const char *opcode_name(int opcode); /* NULL for -1 */
int opcode_number(const char *name); /* -1 if the version has none */

/* The bytecode that runs, which follows the code object's fields. */
static inline uint8_t *opcodes_running(PyObject *code)
{
    return (uint8_t *)code + VMT_AS(PyTypeObject, &PyCode_Type)->tp_basicsize;
}

/* A `raise` is never specialized, so the running bytecode can mostly tell. */
static inline bool opcode_is_raise(PyObject *code, int offset)
{
    const uint8_t *running = opcodes_running(code);

    if ((unsigned)offset / 2 >= Py_SIZE(code) ||
        (running[offset] != opcodes_known.raise_varargs && running[offset] < OPCODES_PLAIN))
        return false;
    return opcode_at(code, offset) == opcodes_known.raise_varargs;
}

#endif
