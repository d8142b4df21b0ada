/* Waking an agent that is loaded already; see vmtally/wakeup.h. `agent` is the address of its
 * table. Silent. */
#ifndef AGENT_WAKEUP_H
#define AGENT_WAKEUP_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include <vmtally/wakeup.h>

enum wakeup_reason {
    WAKE_IF_BEHIND,    /* it has yet to see some probe that has come or gone */
    WAKE_IF_ABANDONED, /* it still works for a probe that has gone */
};

/* Whether there is that reason to wake it, or a negative errno. It only reads. */
int wakeup_is_due(pid_t pid, uint64_t agent, enum wakeup_reason reason);

/* False while the library is there but the agent has not started, or has closed. */
bool wakeup_is_open(pid_t pid, uint64_t agent);

/* Whether every interpreter that had the agent has ended. */
bool wakeup_has_closed(pid_t pid, uint64_t agent);

/* Whether, since it woke, an interpreter has run that it is not in. */
bool wakeup_missed_interpreters(pid_t pid, uint64_t agent);

/* For each interpreter that is behind, the thread states that it has made so far; else 0. */
void wakeup_threads_made(pid_t pid, uint64_t agent, uint64_t made[VMT_WAKEUP_ENTRIES]);

/* Whether it found no sys.monitoring tool id free when it last looked. */
bool wakeup_lacks_tool(pid_t pid, uint64_t agent);

/* The agent answers before the process runs its next line. Fails as interrupt_threads() does,
 * with -EPROTO for the agent of another release, or with -EXDEV for a CPython that cannot be woken.
 */
int wakeup_send(pid_t pid, uint64_t agent, enum wakeup_reason reason);

#endif
