/* Which processes are targets. It lives in a BPF object's global data, where the
 * collector sets it up and filter.bpf.h keeps it current.
 *
 * Here and everywhere else, a PID is the one seen from the collector's namespace. */
#ifndef FILTER_H
#define FILTER_H

#include <linux/types.h>

#define FILTER_PID_LIMIT (1U << 22) /* the kernel's own */

enum filter_mode {
    FILTER_PIDS, /* the members */
    FILTER_TREE, /* the members, and whatever they fork */
    FILTER_ALL,
};

struct filter {
    __u32 mode;
    __u32 pid_namespace; /* the inode of the collector's; 0 if that is the machine's */
    __u64 cgroup;        /* if not 0, only processes in this cgroup or below it */

    /* A bit for each PID, so that no tree is too large. It is cleared when the PID
     * is reused, and so still answers for a process that has just ended. */
    __u64 members[FILTER_PID_LIMIT / 64];
};

static inline __u64 *filter_word(struct filter *filter, __u32 pid)
{
    return &filter->members[pid % FILTER_PID_LIMIT / 64];
}

static inline __u64 filter_bit(__u32 pid)
{
    return 1ULL << pid % 64;
}

static inline int filter_has(struct filter *filter, __u32 pid)
{
    return filter->mode == FILTER_ALL || (*filter_word(filter, pid) & filter_bit(pid));
}

static inline void filter_add(struct filter *filter, __u32 pid)
{
    __sync_fetch_and_or(filter_word(filter, pid), filter_bit(pid));
}

#endif
