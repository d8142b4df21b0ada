/* The opcodes of the running version, which are numbered afresh in each. */
#ifndef AGENT_OPCODES_H
#define AGENT_OPCODES_H

#include "Python.h"

/* The opcode at this offset in bytes as compiled, not as specialized; or -1. */
int opcode_at(PyObject *code, int offset);

/* Those that bear on where an exception starts. */
struct known_opcodes {
    int raise_varargs;
    int for_iter;
    int send;
    int resume;
    int yield_value;
    int return_value;
    int return_const; /* the same from 3.14, which has none */
};
const struct known_opcodes *opcodes_known(void);

/* The second gives NULL until the first has worked. */
void opcodes_learn_names(void);
const char *opcode_name(int opcode);

#endif
