/* Whether a process's seccomp filters would let it load a library. A filter that a program has
 * installed after its start may well kill it for that. Silent. */
#ifndef AGENT_SANDBOX_H
#define AGENT_SANDBOX_H

#include <sys/types.h>

/* Returns 0, or
 *   -ENOTRECOVERABLE  a filter forbids a system call that loading needs
 *   -ENOKEY           there are filters, and we may not load the BPF that reads them */
int sandbox_check(pid_t pid);

#endif
