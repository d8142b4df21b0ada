/* Waking an agent that is loaded already; see vmtally/doorbell.h. Silent. */
#ifndef AGENT_DOORBELL_H
#define AGENT_DOORBELL_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include <vmtally/doorbell.h>

enum ring_reason {
    RING_IF_BEHIND,    /* it has yet to see some probe that has come or gone */
    RING_IF_ABANDONED, /* it still works for a probe that has gone */
};

/* Whether there is that reason to ring, or a negative errno. It only reads. */
int doorbell_is_due(pid_t pid, uint64_t doorbell, enum ring_reason reason);

/* False while the library is there but the agent has not started, or has closed. */
bool doorbell_is_open(pid_t pid, uint64_t doorbell);

/* Whether every interpreter that had the agent has ended. */
bool doorbell_has_closed(pid_t pid, uint64_t doorbell);

/* Whether, since it woke, an interpreter has run that it is not in. */
bool doorbell_missed_interpreters(pid_t pid, uint64_t doorbell);

/* For each interpreter that is behind, the thread states that it has made so far; else 0. */
void doorbell_threads_made(pid_t pid, uint64_t doorbell, uint64_t made[VMT_DOORBELL_ENTRIES]);

/* Whether it found no sys.monitoring tool id free when it last looked. */
bool doorbell_lacks_tool(pid_t pid, uint64_t doorbell);

/* The agent answers before the process runs its next line. Fails as interrupt_threads() does,
 * with -EPROTO for the agent of another release, or with -EXDEV for a CPython that cannot be woken.
 */
int doorbell_ring(pid_t pid, uint64_t doorbell, enum ring_reason reason);

#endif
