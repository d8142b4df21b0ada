/* Code from CPython's JIT does not keep its frames at the instruction that runs, so what it
 * allocates would go to the wrong line, or the wrong function. It leaves instrumented code alone.
 */
#ifndef AGENT_JIT_H
#define AGENT_JIT_H

#include "agent/state.h"

/* The events that keep the JIT out, if it is on and allocations need a place. */
uint32_t jit_events(const struct interp *interp);

#endif
