/* Counts allocated bytes, new objects and new classes, for the hooks in allocators.c. */
#ifndef AGENT_ALLOCS_H
#define AGENT_ALLOCS_H

#include "agent/state.h"

void allocs_count_bytes(const void *memory, size_t size, bool is_resized);

/* `is_wanted` is false if no interpreter counts objects, which saves looking. */
void allocs_count_object(PyObject *object, bool is_wanted);

/* Takes back what has just been counted for this object, which CPython has made for our event. */
void allocs_take_back(struct writer_state *state, const PyObject *object);

#endif
