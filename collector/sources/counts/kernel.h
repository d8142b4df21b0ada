/* The BPF side of counting: its programs, links and maps. Only this module sees them. */
#ifndef SOURCES_COUNTS_KERNEL_H
#define SOURCES_COUNTS_KERNEL_H

#include "attach/uprobes.h"
#include "filter.h"
#include "sources/counts/feed.h"

struct kernel_plan {
    size_t buffer_bytes; /* for snapshots */
    bool per_process;
    bool per_event;
    bool has_cgroup;
    notice_visitor *notice;
    void *context;
};

struct kernel;

/* These three report their own failures, as uprobes_attach() does. */
int kernel_open(const struct kernel_plan *plan, struct kernel **kernel);
int kernel_attach_batch(struct kernel *kernel, const struct probe_list *list, pid_t pid);
int kernel_attach_hits(struct kernel *kernel, const struct probe_list *list, pid_t pid);
void kernel_detach(struct kernel *kernel, const struct binary *binary);
void kernel_close(struct kernel *kernel, bool probes_are_idle);

struct filter *kernel_filter(struct kernel *kernel);
uint64_t kernel_started(const struct kernel *kernel); /* before any probe was placed */

/* The per-event lane counts between these two. */
void kernel_begin(struct kernel *kernel);
void kernel_end(struct kernel *kernel);

int kernel_notices_fd(const struct kernel *kernel);
struct feed kernel_feed(struct kernel *kernel);

/* Adding a watch that BPF has made already leaves it alone, and is no error. */
int kernel_add_watch(struct kernel *kernel, const struct watch *watch);
void kernel_delete_watch(struct kernel *kernel, pid_t pid);

/* Snapshots have these parts of a block from now on, as bits by enum vmt_part. */
void kernel_copy_parts(struct kernel *kernel, uint32_t parts);

/* Frees the pages of retired blocks whose notices were lost. It delivers notices meanwhile. */
void kernel_delete_orphans(struct kernel *kernel);

/* The next process that became a target while it ran (see unseen.bpf.h), before that time; or 0.
 * `kept` is our place in the list, and starts as zeros. */
pid_t kernel_take_unseen(struct kernel *kernel, uint64_t before_ns, struct process_key *kept);

struct drops kernel_drops(const struct kernel *kernel);

#endif
