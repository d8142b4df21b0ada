/* Results of another CPython than ours, whose opcodes are known only from the results. */
#ifndef MODEL_FOREIGN_H
#define MODEL_FOREIGN_H

#include "model/result.h"

/* Whether the result names another minor version, or an opcode that ours lacks. */
bool foreign_is(const struct result *result);

/* Whether the result is foreign, and this term of a SET could name counters of its CPython:
 * those that are 0 are absent from it. */
bool foreign_could_name(const struct result *result, const char *term);

#endif
