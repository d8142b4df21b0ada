/* Puts a hit into words, and hands them to its per-event probe. */
#ifndef RUNTIME_FIRE_H
#define RUNTIME_FIRE_H

#include "runtime/host.h"
#include "runtime/probes.h"

/* Call it only if vmt_raised(probe). `offset` and `number` are the probe's arguments. */
void vmt_fire(const struct vmt_hit *hit, enum vmt_probe probe, long offset, long number);

#endif
