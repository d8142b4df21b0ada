/* Measures waits by the scheduler's own accounts. Between two readings, a thread has slept for as
 * long as it was neither on a CPU nor queued for one. So no hook is needed where it wakes. */
#ifndef WAITS_BPF_H
#define WAITS_BPF_H

#include "programs.bpf.h"
#include "thread.bpf.h"
#include "wait_cause.bpf.h"

#define WAITERS_LIMIT 16384
#define GROUPS_LIMIT 8
#define IS_EXITING 0x4

struct rq {
    __u64 clock;
} RELOCATED;

struct cfs_rq {
    struct rq *rq;
} RELOCATED;

struct cfs_bandwidth {
    __u64 throttled_time;
} RELOCATED;

struct task_group {
    struct task_group *parent;
    struct cfs_bandwidth cfs_bandwidth;
} RELOCATED;

/* A thread of CPython, as of its last switch off the CPU. */
struct waiter {
    struct program_id program;
    struct wait_clock clock;
    __u64 cpu_ns;
    __u64 stolen_ns;     /* so far: it had a CPU, but interrupts or a hypervisor took that */
    __s64 paid_until_ns; /* its own budget for events */
    __u64 sampled_ns;    /* when the collector last heard of WAIT_IS_SAMPLED */
    __u32 tid;
    __u32 odds;
    bool is_asleep;
    bool has_event;
};

/* By the kernel's thread ID. It has all its room from the start, as the scheduler cannot allocate.
 */
struct {
    __uint(type, BPF_MAP_TYPE_HASH);
    __uint(max_entries, WAITERS_LIMIT);
    __type(key, __u32);
    __type(value, struct waiter);
} waiters SEC(".maps");

SCRATCH(wait_records, struct wait_record, TRIGGERS);

const volatile bool measures_waits;
__u64 lost_waits; /* for lack of room in the ring, or among the waiters */

/* `task` must be a pointer whose type the verifier knows, here and below. Its fields are then
 * loaded directly, which takes far less time than a call to read each. */
static __always_inline struct wait_clock read_clock(struct task_struct *task, __u64 stolen_ns,
                                                    __u64 now)
{
    __u64 ready_ns = stolen_ns;

    if (bpf_core_field_exists(task->sched_info.run_delay))
        ready_ns += task->sched_info.run_delay;
    return (struct wait_clock){now - task->se.sum_exec_runtime - ready_ns, ready_ns,
                               task->nvcsw + task->nivcsw, now};
}

/* For a thread that is leaving the CPU. */
static __always_inline __u64 stolen_ns(struct task_struct *task, const struct waiter *waiter)
{
    __s64 stolen = 0;

    if (bpf_core_field_exists(task->sched_info.last_arrival) &&
        bpf_core_field_exists(task->se.cfs_rq))
        stolen = task->se.cfs_rq->rq->clock - task->sched_info.last_arrival -
                 (task->se.sum_exec_runtime - waiter->cpu_ns);
    return waiter->stolen_ns + (stolen > 0 ? stolen : 0);
}

static __always_inline __u64 throttled_ns(struct task_struct *task)
{
    struct task_group *group = NULL;
    __u64 sum = 0;

    if (!bpf_core_type_exists(struct cfs_bandwidth) ||
        !bpf_core_field_exists(group->cfs_bandwidth.throttled_time))
        return 0;
    group = task->sched_task_group;
    for (int i = 0; group && i < GROUPS_LIMIT; i++, group = group->parent)
        sum += group->cfs_bandwidth.throttled_time;
    return sum;
}

/* All but `program`, `to` and the cause. `waiter` is NULL if BPF has not seen the wait begin. */
static __always_inline void describe_wait(struct wait_record *record, struct task_struct *task,
                                          const struct waiter *waiter)
{
    record->kind = RECORD_WAIT;
    record->flags = (task->pid == task->tgid ? WAIT_IS_FIRST_THREAD : 0) |
                    (!waiter || waiter->is_asleep ? WAIT_WAS_ASLEEP : 0);
    record->cgroup = task->cgroups->dfl_cgrp->kn->id;
    record->tid = waiter ? waiter->tid : native_id(task);
    record->odds = waiter ? waiter->odds : 1;
    read_thread_name(record->thread_name, task);
    record->from = waiter ? waiter->clock : (struct wait_clock){0};
    record->throttled_ns = throttled_ns(task);
    record->cause.file = FILE_NONE;
    record->cause.path.size = 0;
}

static __always_inline bool send_wait(struct wait_record *record)
{
    if (send(record, wait_record_size(record), record->flags & WAIT_IS_SAMPLED))
        return true;
    __sync_fetch_and_add(&lost_waits, 1);
    return false;
}

/* Ends the last wait of the current thread, as that ends or calls exec. Its ID has been `tid`. */
static __always_inline void end_waits(__u32 tid)
{
    struct task_struct *task = bpf_get_current_task_btf();
    const struct waiter *waiter = bpf_map_lookup_elem(&waiters, &tid);
    struct wait_record *record = scratch(&wait_records, TRIGGER_PROCESS);
    const struct program *program;
    __u32 pid = current_pid();

    if (!record)
        return;
    program = bpf_map_lookup_elem(&programs, &pid);
    if (!waiter && !is_target(pid))
        return;
    describe_wait(record, task, waiter);
    record->flags |= WAIT_IS_LAST;
    record->program = waiter ? waiter->program : program_of(task, pid);
    record->to = read_clock(task, waiter ? waiter->stolen_ns : 0, bpf_ktime_get_ns());
    if (waiter || !program || program->verdict != NOT_PYTHON)
        send_wait(record);
    bpf_map_delete_elem(&waiters, &tid);
    /* An exec gives it the first thread's ID, under which it may have waited already. */
    tid = task->pid;
    bpf_map_delete_elem(&waiters, &tid);
}

#endif
