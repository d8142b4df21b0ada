/* A process's CPU time, added up as the kernel does for CLOCK_PROCESS_CPUTIME_ID. */
#ifndef CPU_TIME_BPF_H
#define CPU_TIME_BPF_H

#include "kernel.bpf.h"

#define TIMED_THREADS_LIMIT 65536

struct thread_walk {
    struct list_head *head;
    struct list_head *node;
    __u64 sum;
};

static long add_next_thread(__u32 index, struct thread_walk *walk)
{
    struct list_head *node = walk->node;
    struct task_struct *thread;

    walk->node = node = BPF_CORE_READ(node, next);
    if (!node || node == walk->head)
        return 1;
    thread = (void *)node - bpf_core_field_offset(struct task_struct, thread_node);
    walk->sum += BPF_CORE_READ(thread, se.sum_exec_runtime);
    return 0;
}

static __always_inline __u64 process_cpu_ns(struct task_struct *task)
{
    struct signal_struct *signal = BPF_CORE_READ(task, signal);
    struct list_head *head =
        (void *)signal + bpf_core_field_offset(struct signal_struct, thread_head);
    struct thread_walk walk = {head, head, BPF_CORE_READ(signal, sum_sched_runtime)};

    bpf_loop(TIMED_THREADS_LIMIT, add_next_thread, &walk, 0);
    return walk.sum;
}

#endif
