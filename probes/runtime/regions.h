/* The regions that are open in an interpreter. The host lets one thread in at a time. */
#ifndef RUNTIME_REGIONS_H
#define RUNTIME_REGIONS_H

#include "runtime/host.h"
#include "runtime/interpreter.h"

struct vmt_region;

/* For the calling thread. `entries` is the list, at first NULL, of one `with` object's open
 * entries. A region for which there is no memory is not entered, and the block says so. */
void vmt_region_enter(struct vmt_region **entries, const char *name);
void vmt_region_exit(struct vmt_region **entries);
void vmt_regions_forget(struct vmt_interpreter *interpreter);

/* For a thread that this one is about to start, which inherits its regions. */
struct vmt_lineage vmt_lineage_of_child(const struct vmt_thread *thread, uint64_t child);

/* The thread's innermost region; else the one that it was started in, while that is open; else
 * "pystats" between sys._stats_on() and off; else NULL. */
const char *vmt_region_of(const struct vmt_thread *thread);

#endif
