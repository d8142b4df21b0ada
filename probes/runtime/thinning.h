/* LIGHT's budget for exceptions. While they are rare, each is counted. When they come often,
 * counting goes in turns. Most of a turn is rest, in which the host can leave its hooks out. In one
 * short spell, each exception counts for many.
 *
 * Rests and spells are measured in bytes allocated. Every exception allocates, so none escapes that
 * clock. And unlike time, it is not biased against what the hooks slow down. */
#ifndef RUNTIME_THINNING_H
#define RUNTIME_THINNING_H

#include <stdbool.h>
#include <stdint.h>

#include <vmtally/catalogue.h>

/* How many each exception counts for now: 0 in a rest. */
extern uint32_t vmt_exception_weight;

static inline bool vmt_exceptions_rest(void)
{
    return !__atomic_load_n(&vmt_exception_weight, __ATOMIC_RELAXED);
}

static inline bool vmt_is_thinned(enum vmt_probe probe)
{
    return 1ULL << probe & VMT_WANTS_THINNED;
}

static inline uint32_t vmt_weight_of(enum vmt_probe probe)
{
    return vmt_is_thinned(probe) ? __atomic_load_n(&vmt_exception_weight, __ATOMIC_RELAXED) : 1;
}

/* For each candidate (heap.h) of CPython's allocators. `was_blind` if Python has run since the
 * thread's last one, and the hooks are out for a rest. */
void vmt_thinning_tick(bool was_blind);

/* Only while nobody wants exceptions exactly. It needs the lock, or a process with one thread. */
void vmt_thinning_allow(bool is_allowed);

#endif
