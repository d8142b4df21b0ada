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

struct signal_struct {
    atomic_t live;
    struct pid *pids[PIDTYPE_TGID + 1];
} RELOCATED;

struct task_struct {
    int pid;
    int tgid;
    __u64 start_time;
    struct task_struct *real_parent;
    struct task_struct *group_leader;
    struct signal_struct *signal;
    struct pid *thread_pid;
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

static __always_inline bool is_thread(struct task_struct *task)
{
    return BPF_CORE_READ(task, pid) != BPF_CORE_READ(task, tgid);
}

#endif
