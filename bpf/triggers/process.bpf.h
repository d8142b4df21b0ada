/* Tells the collector when a target begins, calls exec or ends. Each record has the process's own
 * CPU time, which the collector could not read at that moment itself. */
#ifndef TRIGGERS_PROCESS_BPF_H
#define TRIGGERS_PROCESS_BPF_H

#include "waits.bpf.h"

static __always_inline void send_change(struct task_struct *task, enum process_change change)
{
    struct process_record record = {
        .kind = RECORD_PROCESS,
        .change = change,
        .program = program_of(task, process_id(task)),
        .cpu_ns = process_cpu_ns(task),
        .parent = change == PROCESS_FORKED ? current_pid() : 0,
        .is_named_python = is_named_python(task),
    };

    if (record.program.pid)
        send(&record, sizeof(record), measures_waits && change == PROCESS_JOINED);
}

SEC("raw_tp/sched_process_exec")
int BPF_PROG(after_exec, struct task_struct *task, int old_tid)
{
    if (is_on && measures_waits)
        end_waits(old_tid);
    if (is_on && is_target(current_pid()))
        send_change(task, PROCESS_EXECUTED);
    return 0;
}

SEC("raw_tp/sched_process_exit")
int BPF_PROG(on_thread_exit, struct task_struct *task)
{
    if (is_on && measures_waits)
        end_waits(bpf_get_current_pid_tgid());
    if (is_on && !BPF_CORE_READ(task, signal, live.counter) && is_target(current_pid()))
        send_change(task, PROCESS_ENDED);
    return 0;
}

SEC("raw_tp/cgroup_attach_task")
int BPF_PROG(on_move, void *cgroup, const char *path, struct task_struct *task)
{
    if (is_on && filter.cgroup && filter_has(&filter, process_id(task)))
        send_change(task, is_in_cgroup(task) ? PROCESS_JOINED : PROCESS_ENDED);
    return 0;
}

/* A child has none of its parent's pages of files in place, so it could not find the symbols. */
SEC("raw_tp/sched_process_fork")
int BPF_PROG(on_fork, struct task_struct *parent, struct task_struct *child)
{
    struct program_search *search = scratch(&searches, TRIGGER_PROCESS);
    struct program *original, *copy;
    __u32 pid = current_pid();

    if (!is_on || !search || is_thread(child) || filter.mode == FILTER_PIDS)
        return 0;
    original = is_target(pid) ? own_program(pid, TRIGGER_PROCESS, 0) : NULL;
    /* clone3 can put a child into another cgroup than its parent's. */
    if (filter_has(&filter, pid) && (!filter.cgroup || is_in_cgroup(child)))
        send_change(child, PROCESS_FORKED);
    if (!original)
        return 0;
    copy = &search->program;
    *copy = *original;
    copy->id = program_of(child, process_id(child));
    copy->is_announced = copy->missed_ns = 0;
    bpf_map_update_elem(&programs, &copy->id.pid, copy, BPF_ANY);
    return 0;
}

#endif
