/* Tells the collector a target's own CPU time at the moments when the collector could not read it
 * itself, so that the samples can be checked against it. */
#ifndef SAMPLE_CLOCK_BPF_H
#define SAMPLE_CLOCK_BPF_H

#include "sample_process.bpf.h"

static __always_inline bool is_named_python(struct task_struct *task)
{
    const char stem[] = "python";
    char name[sizeof(stem) - 1];

    bpf_probe_read_kernel(name, sizeof(name),
                          BPF_CORE_READ(task, mm, exe_file, f_path.dentry, d_name.name));
    for (unsigned i = 0; i < sizeof(name); i++) {
        if (name[i] != stem[i])
            return false;
    }
    return true;
}

static __always_inline void send_clock(struct task_struct *task, enum sample_change change)
{
    struct sample_clock clock = {
        .kind = SAMPLE_CLOCK,
        .change = change,
        .program = program_of(task, process_id(task)),
        .cpu_ns = process_cpu_ns(task),
        .parent = change == CHANGE_FORK ? current_pid() : 0,
        .is_named_python = is_named_python(task),
    };

    if (clock.program.pid)
        send(&clock, sizeof(clock), false);
}

SEC("raw_tp/sched_process_exec")
int BPF_PROG(after_exec, struct task_struct *task)
{
    if (is_sampling && is_target(current_pid()))
        send_clock(task, CHANGE_EXEC);
    return 0;
}

SEC("raw_tp/sched_process_exit")
int BPF_PROG(on_thread_exit, struct task_struct *task)
{
    if (is_sampling && !BPF_CORE_READ(task, signal, live.counter) && is_target(current_pid()))
        send_clock(task, CHANGE_END);
    return 0;
}

SEC("raw_tp/cgroup_attach_task")
int BPF_PROG(on_move, void *cgroup, const char *path, struct task_struct *task)
{
    if (is_sampling && filter.cgroup && filter_has(&filter, process_id(task)))
        send_clock(task, is_in_cgroup(task) ? CHANGE_JOIN : CHANGE_END);
    return 0;
}

#endif
