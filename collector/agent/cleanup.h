/* When probes go, an agent undoes its hooks only once it notices, and one that has few events may
 * not for a long time. So agents are woken after a run: by the collector, or if that was killed, by
 * a small process that waits for just that. Silent. */
#ifndef AGENT_CLEANUP_H
#define AGENT_CLEANUP_H

#include <stdint.h>
#include <sys/types.h>

struct cleanup;

/* For these processes, which must last; or with none, for all that have one of the files. */
struct cleanup *cleanup_new(const pid_t *pids, size_t pid_count);

/* Adds an agent's file whose probes we attach to. */
void cleanup_add_file(struct cleanup *cleanup, uint64_t inode);

/* Starts the process, unless it is running. */
void cleanup_start(struct cleanup *cleanup);

/* Call it when the probes have gone. Wakes the agents and ends the process. */
void cleanup_finish(struct cleanup *cleanup);

#endif
