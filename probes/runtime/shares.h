/* Each region's share of a writer's counts; vmtally/block.h describes the records.
 * All of this needs the lock and an open block, and only a writer's owner may change it. */
#ifndef RUNTIME_SHARES_H
#define RUNTIME_SHARES_H

#include "runtime/writer.h"

/* What the writer counts from now on is the share of this region, or of none if it is NULL.
 * Leave the region before the writer's tables change. */
void vmt_shares_switch(struct vmt_writer *writer, const char *region);

/* The region that the writer is in, or NULL. Its owner needs no lock for this. */
const char *vmt_shares_region(const struct vmt_writer *writer);

/* Settles what the writer, and those that have ended, counted in regions since the last call:
 * it is kept for good, or else no longer belongs to any region. */
void vmt_shares_keep(struct vmt_writer *writer, bool keep);

#endif
