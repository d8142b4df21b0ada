// What is wanted of the process, by tracers, its mark and the Python API.
// All of this needs the lock.
#ifndef VMTALLY_VM_WANTS_H
#define VMTALLY_VM_WANTS_H

#include <stdbool.h>
#include <stdint.h>

// Takes effect at each interpreter's next sync.
extern void _PyVmtally_SetApiWants(uint32_t wants, bool in_stats_region);
extern uint32_t _PyVmtally_ApiWants(void);
extern bool _PyVmtally_InStatsRegion(void);

// For a copy of the semaphores: all that is to be counted, and the events that
// are to fire a probe.
extern uint32_t _PyVmtally_Wants(const uint16_t *seen);
extern uint32_t _PyVmtally_ProbedEvents(const uint16_t *seen);

#endif
