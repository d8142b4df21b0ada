/* At each tick of a CPU's clock, the thread that runs there is charged one period. */
#ifndef TRIGGERS_TICK_BPF_H
#define TRIGGERS_TICK_BPF_H

#include "capture.bpf.h"

#include <linux/bpf_perf_event.h>

#define INTERRUPT_NS 1000000    /* the most that a tick takes outside our program */
#define LONGEST_WALK_NS 5000000 /* past this, a hypervisor has had the CPU */

const volatile __u64 period_ns;
const volatile bool marks_counting;

static long check_area(struct task_struct *task, struct vm_area_struct *area,
                       struct cpython **python)
{
    if (is_agent(BPF_CORE_READ(area, vm_file))) {
        (*python)->counting_start = BPF_CORE_READ(area, vm_start);
        (*python)->counting_end = BPF_CORE_READ(area, vm_end);
    }
    return 0;
}

/* The agent can come at any time, and then stays. To look for it costs an interrupt of its own, so
 * that is done only until it is found, and only where it can be. */
static __always_inline bool is_counting_code(struct cpython *python, __u64 address)
{
    struct task_struct *task = bpf_get_current_task_btf();

    if (!python->counting_end && (__s64)address > 0 &&
        (address < task->mm->start_code || address >= task->mm->end_code))
        bpf_find_vma(task, address, check_area, &python, 0);
    return address >= python->counting_start && address < python->counting_end;
}

/* A tick can outlast its period, and the kernel then leaves out those that fell due. That time is
 * on the thread's clock, and the thread has hardly moved. Such a gap is under twice the tick's
 * length. A longer one, or one that ends on an idle CPU, has another cause. */
static __always_inline void repeat_last_tick(struct walk *last, __u64 now)
{
    __u64 gap = now - last->event.time_ns, periods = (gap + period_ns / 2) / period_ns;

    if (periods > 1 && gap <= 2 * last->took_ns + INTERRUPT_NS && bpf_get_current_pid_tgid())
        send_event(&last->event, (periods - 1) * period_ns);
    last->event.time_ns = 0;
}

SEC("perf_event")
int on_tick(struct bpf_perf_event_data *ctx)
{
    __u64 running = PT_REGS_IP(&ctx->regs), now = bpf_ktime_get_ns(), took_ns;
    struct walk *walk = scratch(&walks, TRIGGER_TICK);
    __u32 pid = current_pid();
    struct program *program;

    if (!is_on || !walk)
        return 0;
    repeat_last_tick(walk, now);
    if (!is_target(pid) || !(program = own_program(pid, TRIGGER_TICK, running)))
        return 0;
    if (program->verdict == UNDECIDED)
        program->missed_ns += period_ns;
    if (program->verdict != PYTHON)
        return 0;
    capture(walk, program, TRIGGER_TICK, now);
    if (marks_counting && is_counting_code(&program->python, running))
        walk->event.flags |= EVENT_IS_COUNTING;
    if (!c_depth || send_native(&walk->event, (__s64)running < 0)) {
        send_event(&walk->event, period_ns);
    } else {
        __sync_fetch_and_add(&dropped_ns[TRIGGER_TICK], period_ns);
        walk->event.time_ns = 0;
    }
    took_ns = bpf_ktime_get_ns() - now;
    walk->took_ns = took_ns <= LONGEST_WALK_NS ? took_ns : 0;
    return 0;
}

#endif
