/* A perf event on each CPU, whose ticks run the stream's tick trigger. */
#ifndef EVENTS_CPU_CLOCKS_H
#define EVENTS_CPU_CLOCKS_H

#include "events/stream.h"

struct cpu_clocks;

/* Reports its own failure. Call cpu_clocks_close() even then; NULL is fine. */
int cpu_clocks_open(struct stream *stream, uint64_t period_ns, struct cpu_clocks **clocks);
void cpu_clocks_close(struct cpu_clocks *clocks);

/* Once a second, starts sampling the CPUs that have come online. */
void cpu_clocks_update(struct cpu_clocks *clocks);

#endif
