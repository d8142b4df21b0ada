/* Which region a thread is in. The host lets one thread in at a time. */
#ifndef RUNTIME_MEMBERSHIP_H
#define RUNTIME_MEMBERSHIP_H

#include "runtime/host.h"
#include "runtime/interpreter.h"

/* An open region is in one list: a thread's in its interpreter's, and a task's in its object's, so
 * that no search is longer for there being many tasks. */
struct vmt_region {
    const char *name;
    struct vmt_region *outer; /* a task's: the one that it was entered in */
    struct vmt_region **link; /* what points here in that list; NULL once closed */
    uint64_t serial;
    struct vmt_region *next;
    struct vmt_region *entered_before; /* a thread's: with the same object */
    const struct vmt_entries *owner;   /* a task's */
    uint64_t thread;
    uint64_t newest_thread; /* when it was entered */
    uint64_t entered_ns;
    uint64_t entered_nonce; /* of the block for which `entered_ns` was read, or 0 */
    uint64_t cpu_ns;
    uint64_t nonce; /* of the block for which `cpu_ns` was measured */
    unsigned references;
    unsigned timed_threads;
    bool shared;
    char text[];
};

/* The thread of a nameless region that stays open, and marks the start of the first shared one. */
#define VMT_NO_THREAD UINT64_MAX

/* What goes before each region's name. */
extern char vmt_region_prefix[VMT_REGION_FULL_NAME_SIZE - VMT_REGION_NAME_SIZE];

/* Any thread may call these three at any time. NULL is fine for a region. */
struct vmt_region *vmt_region_hold(struct vmt_region *region);
void vmt_region_release(struct vmt_region *region);
void vmt_region_replace(struct vmt_region **holder, struct vmt_region *region);

/* The innermost of a thread's open regions that were entered before it started this child. */
struct vmt_region *vmt_region_of_ancestor(const struct vmt_interpreter *interpreter,
                                          struct vmt_ancestor ancestor);
/* A task's region, or if that is closed the one that stands for it. */
struct vmt_region *vmt_region_first_open(struct vmt_region *region);
/* The later of the thread's innermost region and its task's. */
struct vmt_region *vmt_region_own(const struct vmt_thread *thread);
/* The later of the region that the thread was started in, and the newest shared one. */
struct vmt_region *vmt_region_joined(const struct vmt_thread *thread);
/* The name of the region of threads that have neither, or NULL. */
const char *vmt_region_outermost(const struct vmt_interpreter *interpreter);

/* For a thread that this one is about to start, which inherits its regions. */
struct vmt_lineage vmt_lineage_of_child(const struct vmt_thread *thread, uint64_t child);

/* The innermost region of the thread or its task; else the one that it was started in, while that
 * is open, or a shared one; else "pystats" between sys._stats_on() and off; else the one that the
 * process was started in; else NULL. */
const char *vmt_region_of(const struct vmt_thread *thread);

#endif
