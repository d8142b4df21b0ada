/* The few kernel types that we read. libbpf relocates each field for the running kernel. */
#ifndef KERNEL_BPF_H
#define KERNEL_BPF_H

#include <stdbool.h>
#include <stddef.h>

#include <asm/ptrace.h>
#include <linux/bpf.h>

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>
#include <bpf/bpf_tracing.h>

#define RELOCATED __attribute__((preserve_access_index))

#define PIDTYPE_TGID 1
#define PID_NAMESPACE_DEPTH 33

struct ns_common {
    unsigned int inum;
} RELOCATED;

struct pid_namespace {
    struct ns_common ns;
} RELOCATED;

struct upid {
    int nr;
    struct pid_namespace *ns;
} RELOCATED;

struct pid {
    unsigned int level;
    struct upid numbers[];
} RELOCATED;

typedef struct {
    int counter;
} RELOCATED atomic_t;

struct list_head {
    struct list_head *next;
} RELOCATED;

struct sched_entity {
    __u64 sum_exec_runtime;
    struct cfs_rq *cfs_rq;
} RELOCATED;

struct sched_info {
    __u64 run_delay;
    __u64 last_arrival;
} RELOCATED;

struct signal_struct {
    atomic_t live;
    struct list_head thread_head;
    __u64 sum_sched_runtime; /* of the threads that have ended */
    unsigned int flags;
    struct task_struct *group_exec_task;
    struct pid *pids[PIDTYPE_TGID + 1];
} RELOCATED;

struct mm_struct {
    unsigned long start_code;
    unsigned long end_code;
    unsigned long start_stack;
    unsigned long arg_start;
    unsigned long arg_end;
    unsigned long exec_vm;
    unsigned long saved_auxv[2];
    struct file *exe_file;
} RELOCATED;

struct kernfs_node {
    __u64 id;
} RELOCATED;

struct cgroup_subsys_state {
    struct cgroup *cgroup;
    struct cgroup_subsys_state *parent;
} RELOCATED;

struct cgroup_root {
    int hierarchy_id;
} RELOCATED;

struct cgroup {
    struct cgroup_root *root;
    struct cgroup_subsys_state self;
    struct kernfs_node *kn;
} RELOCATED;

struct css_set {
    struct cgroup *dfl_cgrp;
} RELOCATED;

struct task_struct {
    int pid;
    int tgid;
    unsigned int __state; /* NOLINT(bugprone-reserved-identifier,cert-dcl37-c) */
    unsigned int flags;
    int on_cpu;
    unsigned long nvcsw;
    unsigned long nivcsw;
    __u64 start_time;
    __u64 self_exec_id;
    int *clear_child_tid;
    char comm[16];
    struct sched_entity se;
    struct sched_info sched_info;
    struct task_group *sched_task_group;
    struct list_head thread_node;
    struct task_struct *real_parent;
    struct task_struct *group_leader;
    struct signal_struct *signal;
    struct pid *thread_pid;
    struct mm_struct *mm;
    struct fs_struct *fs;
    struct files_struct *files;
    struct css_set *cgroups;
} RELOCATED;

struct sigaction {
    void *sa_handler;
} RELOCATED;

struct k_sigaction {
    struct sigaction sa;
} RELOCATED;

static __always_inline struct task_struct *current_task(void)
{
    return (struct task_struct *)bpf_get_current_task();
}

struct pt_regs___x86 {
    unsigned long orig_ax, di, si, dx, r10;
} RELOCATED;

/* libbpf has a pt_regs___arm64 of its own. */
struct pt_regs___aarch64 {
    __s32 syscallno;
    __u64 orig_x0;
    __u64 regs[31];
} RELOCATED;

static __always_inline __s64 current_call(struct task_struct *task)
{
    struct pt_regs___x86 *x86 = (void *)bpf_task_pt_regs(task);
    struct pt_regs___aarch64 *arm64 = (void *)x86;

    if (bpf_core_field_exists(x86->orig_ax))
        return BPF_CORE_READ(x86, orig_ax);
    return BPF_CORE_READ(arm64, syscallno);
}

static __always_inline bool is_thread(struct task_struct *task)
{
    return BPF_CORE_READ(task, pid) != BPF_CORE_READ(task, tgid);
}

#endif
