/* What is asked of the process: by tracers, by its mark and by the Python API.
 * All of this needs the lock. */
#ifndef RUNTIME_WANTS_H
#define RUNTIME_WANTS_H

#include <stdint.h>

#include <vmtally/catalogue.h>

/* The events behind CPython's own probes function__entry and function__return. */
#define VMT_EVENTS_OF_FUNCTION_ENTRY (VMT_WANT(PY_START) | VMT_WANT(PY_RESUME) | VMT_WANT(PY_THROW))
#define VMT_EVENTS_OF_FUNCTION_RETURN                                                              \
    (VMT_WANT(PY_RETURN) | VMT_WANT(PY_YIELD) | VMT_WANT(PY_UNWIND))

/* These two take effect at each interpreter's next sync. */
void vmt_set_burst(bool on);
void vmt_set_api_wants(struct vmt_wants wants, bool in_stats_region);
struct vmt_wants vmt_api_wants(void);
bool vmt_in_stats_region(void);

/* For a copy of the semaphores: all that is asked for, and the events that are to fire a probe. */
struct vmt_wants vmt_wants_asked(const uint16_t *seen);
uint32_t vmt_probed_events(const uint16_t *seen);

#endif
