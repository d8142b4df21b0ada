/* Enters, leaves, times and shows regions. The host lets one thread in at a time. */
#ifndef RUNTIME_REGIONS_H
#define RUNTIME_REGIONS_H

#include "runtime/membership.h"

/* One `with` object's open entries, all of one kind. Start from zeros. */
struct vmt_entries {
    struct vmt_region *of_threads;
    struct vmt_region *of_tasks; /* leave these before the object goes */
};

/* For the calling thread. A region for which there is no memory is not entered, and the block says
 * so. A task's is returned with a reference, for the task's context to keep. */
void vmt_region_enter(struct vmt_entries *entries, const char *name, bool shared);
struct vmt_region *vmt_region_enter_task(struct vmt_entries *entries, const char *name);

struct vmt_region_times {
    uint64_t cpu_ns;
    uint64_t wall_ns;
    bool has_wall; /* it was entered while regions were counted */
};

/* Those of the entry that is about to be left. Until then, the thread's counts go to it. */
struct vmt_region_times vmt_region_take_times(struct vmt_entries *entries);
void vmt_region_exit(struct vmt_entries *entries);

void vmt_regions_forget(struct vmt_interpreter *interpreter);

/* Any thread may call this at any time. */
void vmt_regions_note_loss(const struct vmt_interpreter *interpreter);

/* The calling thread has turned to a task whose context has this region. Returns whether that is
 * another, and the host must then call vmt_set_region(). */
bool vmt_regions_follow_task(const struct vmt_thread *thread, struct vmt_region *task);
/* Gives any thread's time so far to the region that it was in, and goes on with the one that it is
 * in. False if its clock cannot be read. */
bool vmt_regions_retime(const struct vmt_thread *thread);
void vmt_regions_end_thread(struct vmt_region_state *region_state);

/* For a sampler: see vmtally/regions.h. The first says which PyThreadState a thread has now, and
 * the second brings any thread's region up to date there. */
void vmt_regions_set_key(struct vmt_region_state *region_state, const void *key);
void vmt_regions_show(const struct vmt_thread *thread);
void vmt_regions_show_variable(struct vmt_interpreter *interpreter, const void *key,
                               struct vmt_task_variable variable);

#endif
