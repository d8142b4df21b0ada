/* Advice that is specific to a call. Whether to give it is decided by what was measured. */
#ifndef EXPLAIN_CALL_ADVICE_H
#define EXPLAIN_CALL_ADVICE_H

#include "explain/charges.h"

/* Python functions. It ends with zeros. */
extern const struct known_function call_advice_functions[];

/* For a C function, by its name in the detail of a call, or for an opcode; or NULL. */
const char *call_advice_of(const char *name);

/* Whether that is the name of a call that sends a query to a database. */
bool call_advice_is_query(const char *name);

#endif
