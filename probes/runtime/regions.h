/* The regions that are open in an interpreter. The host lets one thread in at a time. */
#ifndef RUNTIME_REGIONS_H
#define RUNTIME_REGIONS_H

#include "runtime/host.h"
#include "runtime/interpreter.h"

#define VMT_REGION_NAME_SIZE 512

struct vmt_region;

/* One `with` object's open entries, all of one kind. Start from zeros. */
struct vmt_entries {
    struct vmt_region *of_threads;
    struct vmt_region *of_tasks; /* leave these before the object goes */
};

/* For the calling thread. A region for which there is no memory is not entered, and the block says
 * so. A task's is returned with a reference, for the task's context to keep. */
void vmt_region_enter(struct vmt_entries *entries, const char *name, bool shared);
struct vmt_region *vmt_region_enter_task(struct vmt_entries *entries, const char *name);
/* The CPU time of the entry that is about to be left, if that is counted. */
uint64_t vmt_region_take_time(struct vmt_entries *entries);
void vmt_region_exit(struct vmt_entries *entries);

void vmt_regions_forget(struct vmt_interpreter *interpreter);

/* Any thread may call these three at any time. NULL is fine for a region. */
struct vmt_region *vmt_region_hold(struct vmt_region *region);
void vmt_region_release(struct vmt_region *region);
void vmt_regions_note_loss(const struct vmt_interpreter *interpreter);

/* The calling thread has turned to a task whose context has this region. Returns whether that is
 * another, and the host must then call vmt_set_region(). */
bool vmt_regions_follow_task(const struct vmt_thread *thread, struct vmt_region *task);
/* Gives any thread's time so far to the region that it was in, and goes on with the one that it is
 * in. False if its clock cannot be read. */
bool vmt_regions_retime(const struct vmt_thread *thread);
void vmt_regions_end_thread(struct vmt_region_state *region_state);

/* For a thread that this one is about to start, which inherits its regions. */
struct vmt_lineage vmt_lineage_of_child(const struct vmt_thread *thread, uint64_t child);

/* The innermost region of the thread or its task; else the one that it was started in, while that
 * is open, or a shared one; else "pystats" between sys._stats_on() and off; else the one that the
 * process was started in; else NULL. */
const char *vmt_region_of(const struct vmt_thread *thread);

#endif
