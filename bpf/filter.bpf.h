/* The process filter, for any BPF object: include this, attach filter_fork, and
 * pass &skeleton->bss->filter to targets_start(). */
#ifndef FILTER_BPF_H
#define FILTER_BPF_H

#include "filter.h"
#include "kernel.bpf.h"

#define CGROUP_DEPTH 64

struct filter filter;

/* The number of `pid` in the collector's namespace, or 0 if it has none there. */
static __noinline __u32 visible_number(struct pid *pid)
{
    void *numbers = (void *)pid + bpf_core_field_offset(struct pid, numbers);
    unsigned deepest = BPF_CORE_READ(pid, level);

    for (unsigned level = 0; level < PID_NAMESPACE_DEPTH && level <= deepest; level++) {
        struct upid *upid = numbers + (__u64)level * bpf_core_type_size(struct upid);

        if (BPF_CORE_READ(upid, ns, ns.inum) == filter.pid_namespace)
            return BPF_CORE_READ(upid, nr);
    }
    return 0;
}

static __always_inline __u32 process_id(struct task_struct *task)
{
    if (!filter.pid_namespace)
        return BPF_CORE_READ(task, tgid);
    return visible_number(BPF_CORE_READ(task, signal, pids[PIDTYPE_TGID]));
}

static __always_inline __u32 thread_id(struct task_struct *task)
{
    if (!filter.pid_namespace)
        return BPF_CORE_READ(task, pid);
    return visible_number(BPF_CORE_READ(task, thread_pid));
}

static __always_inline __u32 current_pid(void)
{
    return filter.pid_namespace ? process_id(current_task()) : bpf_get_current_pid_tgid() >> 32;
}

static __always_inline __u32 current_tid(void)
{
    return filter.pid_namespace ? thread_id(current_task()) : bpf_get_current_pid_tgid();
}

/* Whether the task is in the filter's cgroup, or below it. */
static __noinline bool is_in_cgroup(struct task_struct *task)
{
    struct cgroup *cgroup = BPF_CORE_READ(task, cgroups, dfl_cgrp);

    for (int level = 0; cgroup && level < CGROUP_DEPTH; level++) {
        if (BPF_CORE_READ(cgroup, kn, id) == filter.cgroup)
            return true;
        cgroup = BPF_CORE_READ(cgroup, self.parent, cgroup);
    }
    return false;
}

/* Whether the current process, whose current_pid() is `pid`, is a target. */
static __always_inline bool is_target(__u32 pid)
{
    return pid && filter_has(&filter, pid) && (!filter.cgroup || is_in_cgroup(current_task()));
}

SEC("raw_tp/sched_process_fork")
int BPF_PROG(filter_fork, struct task_struct *parent, struct task_struct *child)
{
    __u32 pid;

    if (filter.mode == FILTER_ALL || is_thread(child))
        return 0;
    pid = process_id(child);
    if (pid && filter.mode == FILTER_TREE && filter_has(&filter, process_id(parent)))
        filter_add(&filter, pid);
    else if (filter_has(&filter, pid))
        __sync_fetch_and_and(filter_word(&filter, pid), ~filter_bit(pid));
    return 0;
}

#endif
