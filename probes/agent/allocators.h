/* The hooks on CPython's allocators and on new objects. They belong to the whole process. */
#ifndef AGENT_ALLOCATORS_H
#define AGENT_ALLOCATORS_H

#include "agent/state.h"

/* 3.12 tells nobody of them. */
static inline bool allocators_tell_of_objects(void)
{
    return PyRefTracer_GetTracer && PyRefTracer_SetTracer;
}

/* Needs vmt_host_lock(). */
void allocators_watch(struct interp *interp, bool bytes, bool objects, bool samples);

/* Marks the counts as short if other code has put a hook of its own in the place of ours. */
void allocators_check(const struct interp *interp);

#endif
