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

#endif
