/* Counts a hit, and tells the runtime where it is and what it is about. */
#ifndef AGENT_HITS_H
#define AGENT_HITS_H

#include "agent/hit.h"
#include "runtime/rows.h"

/* Adds one to the probe's counter and row if `counted`, and fires it if it is attached. */
void hit_report(struct vmt_hit *hit, enum vmt_probe probe, bool counted);

#endif
