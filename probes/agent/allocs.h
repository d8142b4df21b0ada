/* Counts allocated bytes, new objects and new classes, for the hooks in allocators.c. */
#ifndef AGENT_ALLOCS_H
#define AGENT_ALLOCS_H

#include "Python.h"

void allocs_count_bytes(size_t size);

/* `is_wanted` is false if no interpreter counts objects, which saves looking. */
void allocs_count_object(PyObject *object, bool is_wanted);

#endif
