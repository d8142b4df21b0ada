/* Results of another CPython than ours, whose opcodes are known only from the results. */
#ifndef MODEL_OTHER_PYTHON_H
#define MODEL_OTHER_PYTHON_H

#include "model/result.h"

/* Whether the result names another minor version, or an opcode that ours lacks. */
bool other_python_made(const struct result *result);

/* Whether another made the result, and this term of a SET could name counters of its CPython:
 * those that are 0 are absent from it. */
bool other_python_could_name(const struct result *result, const char *term);

#endif
