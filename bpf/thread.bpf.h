/* What tells a thread from the others of its process. */
#ifndef THREAD_BPF_H
#define THREAD_BPF_H

#include "kernel.bpf.h"

struct thread_struct {
    unsigned long fsbase; /* x86-64 */
    struct {
        unsigned long tp_value;
    } uw; /* aarch64 */
} RELOCATED;

struct task_struct___registers {
    struct thread_struct thread;
} RELOCATED;

/* The ID that the thread has in its own PID namespace. */
static __always_inline __u32 native_id(struct task_struct *task)
{
    struct pid *pid = BPF_CORE_READ(task, thread_pid);
    struct upid *upid = (void *)pid + bpf_core_field_offset(struct pid, numbers) +
                        (__u64)BPF_CORE_READ(pid, level) * bpf_core_type_size(struct upid);

    return BPF_CORE_READ(upid, nr);
}

/* As the unwinder's struct thread takes it. */
static __always_inline __u64 thread_pointer(struct task_struct *task)
{
    struct task_struct___registers *registers = (void *)task;

    if (bpf_core_field_exists(registers->thread.fsbase))
        return BPF_CORE_READ(registers, thread.fsbase);
    return BPF_CORE_READ(registers, thread.uw.tp_value);
}

/* Empty if it is the same as the process's. */
static __always_inline void read_thread_name(char name[16], struct task_struct *task)
{
    __u64 own[2], first[2];

    BPF_CORE_READ_INTO(&own, task, comm);
    BPF_CORE_READ_INTO(&first, task, group_leader, comm);
    if (own[0] == first[0] && own[1] == first[1])
        own[0] = 0;
    __builtin_memcpy(name, own, sizeof(own));
}

#endif
