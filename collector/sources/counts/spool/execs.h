/* Tells of each Python that a COMMAND's tree starts, and of each agent that it loads, as the
 * monitor of BPF would. It uses the records that perf keeps of a process's own programs. Silent. */
#ifndef SOURCES_COUNTS_SPOOL_EXECS_H
#define SOURCES_COUNTS_SPOOL_EXECS_H

#include "target/missed.h"

struct execs;

/* For a COMMAND that is still held. NULL if we may not, as with kernel.perf_event_paranoid above 2.
 * The others accept that. */
struct execs *execs_open(pid_t command);
void execs_close(struct execs *execs);

/* Passes on what has happened since the last call. False if some of it was lost. */
bool execs_read(struct execs *execs, struct missed *missed);

#endif
