/* When probes go, an agent undoes its hooks only once it notices, and one that has few events may
 * not for a long time. So agents are woken after a run: by the collector, or if that was killed, by
 * a small process that waits for just that. Silent. */
#ifndef AGENT_GUARDIAN_H
#define AGENT_GUARDIAN_H

#include <stdint.h>

#include "agent/reach.h"

struct guardian;

struct guardian *guardian_new(const struct reach *reach);

/* Adds an agent's file whose probes we attach to. */
void guardian_add_file(struct guardian *guardian, uint64_t inode);

/* Starts the process, unless it is running. */
void guardian_start(struct guardian *guardian);

/* Call it when the probes have gone. Wakes the agents and ends the process. */
void guardian_finish(struct guardian *guardian);

#endif
