/* Having CPython 3.14 or later run a script, as PEP 768 lets a debugger do. Silent. */
#ifndef AGENT_REMOTE_H
#define AGENT_REMOTE_H

#include "agent/identify.h"
#include "base/clock.h"

#define REMOTE_LOAD_TIME (5 * SECOND) /* once begun, on a machine that is very busy */
#define REMOTE_OLDEST 14

/* Whether the process would; it only reads.
 *   -ENOSYS  its Python is too old    -ECONNREFUSED  it has opted out
 *   -EAGAIN  its interpreter has not started, or is ending */
int remote_check(pid_t pid, const struct python *python);

/* Threads of the main interpreter are asked until one begins, and that withdraws the others'
 * requests. `script` is a path as the process sees it, and must last for as long as the process may
 * stay blocked. Fails as remote_check(), sandbox_check() and interrupt_threads() do, or with
 * -EMFILE. */
int remote_run(pid_t pid, const struct python *python, const char *script);

/* Whether it has too few file descriptors left to run a script. */
bool remote_lacks_descriptors(pid_t pid);

/* The thread states that the main interpreter has made so far, or 0 if unknown. It only reads. */
uint64_t remote_threads_made(pid_t pid, const struct python *python);

/* Whether some thread has taken up its request. It only reads. */
bool remote_has_begun(pid_t pid, const struct python *python);

/* Whether no thread has the request or has had it. A new fork's child erases it. It only reads. */
bool remote_was_erased(pid_t pid, const struct python *python);

#endif
