/* A thread leaves the CPU, and so ends one wait and begins the next. Each is timed, but an event
 * costs far more, so events are made only within a budget of time. */
#ifndef TRIGGERS_SWITCH_BPF_H
#define TRIGGERS_SWITCH_BPF_H

#include "capture.bpf.h"
#include "waits.bpf.h"

/* An event is paid for with so many times the time that it has taken; and so much can be saved up.
 */
#define CPU_PRICE 1024
#define CPU_SAVINGS_NS 1024000000LL
#define THREAD_PRICE 40000
#define THREAD_SAVINGS_NS 4000000000LL
#define DEAREST_EVENT_NS                                                                           \
    50000 /* one that takes longer is sending code objects, which is done once */

#define ODDS_LIMIT (1 << 16)
#define REMINDER_NS 200000000

struct budget {
    __s64 paid_until_ns;
    __u32 odds;
};

SCRATCH(budgets, struct budget, 1);

/* The odds double when the savings run out, and halve each time that they are full. */
static __always_inline bool draw(struct budget *budget, __u32 *odds, __s64 now)
{
    const __s64 full = CPU_SAVINGS_NS, saved = now - budget->paid_until_ns;

    if (saved >= full) {
        budget->odds >>= saved < 16 * full ? (__u64)saved / full : 16;
        budget->paid_until_ns = now - (budget->odds ? full / 2 : full);
        budget->odds = budget->odds ?: 1;
    } else if (saved < 0 && budget->odds < ODDS_LIMIT) {
        budget->odds *= 2;
        budget->paid_until_ns = now - full / 4;
    }
    *odds = budget->odds;
    return *odds == 1 || !(bpf_get_prandom_u32() & (*odds - 1));
}

static __always_inline void pay(__s64 *paid_until_ns, __s64 savings_ns, __u64 price, __s64 began_ns)
{
    __u64 taken_ns = bpf_ktime_get_ns() - began_ns;

    if (*paid_until_ns < began_ns - savings_ns)
        *paid_until_ns = began_ns - savings_ns;
    *paid_until_ns += price * (taken_ns < DEAREST_EVENT_NS ? taken_ns : DEAREST_EVENT_NS);
}

/* NULL unless it is a thread of a CPython that can be read. */
static __always_inline struct waiter *add_waiter(struct task_struct *task, __u32 tid)
{
    static const struct waiter unknown = {.odds = 1, .is_asleep = true, .has_event = true};
    const struct program *program;
    __u32 pid = current_pid();
    struct waiter *waiter;

    if (!is_target(pid) || task->flags & IS_EXITING ||
        !(program = own_program(pid, TRIGGER_SWITCH, 0)) || program->verdict != PYTHON)
        return NULL;
    if (bpf_map_update_elem(&waiters, &tid, &unknown, BPF_ANY))
        __sync_fetch_and_add(&lost_waits, 1);
    waiter = bpf_map_lookup_elem(&waiters, &tid);
    if (!waiter)
        return NULL;
    waiter->program = program->id;
    waiter->tid = native_id(task);
    /* A new thread has only waited for its first CPU. */
    if (task->nvcsw + task->nivcsw == 1) {
        waiter->is_asleep = false;
        waiter->clock.asleep_ns = waiter->clock.time_ns = task->start_time;
    }
    return waiter;
}

static __always_inline void add_cause(struct wait_record *record, struct task_struct *task)
{
    struct wait_cause *cause = &record->cause;
    __u32 polled = -1;

    read_call(cause, task);
    if (polls_one(cause))
        PEEK(polled, cause->arguments[0]);
    read_file(cause, (__u64)BPF_CORE_READ(task, files),
              polls_one(cause) ? polled : cause->arguments[0]);
}

static __always_inline void add_event(const struct wait_record *record, __u64 now)
{
    struct walk *walk = scratch(&walks, TRIGGER_SWITCH);
    const struct program *program = own_program(record->program.pid, TRIGGER_SWITCH, 0);
    bool is_futex = record->flags & WAIT_IS_ASLEEP && record->cause.call == __NR_futex;

    if (!walk || !program || program->verdict != PYTHON)
        return;
    walk->futex = is_futex ? record->cause.arguments[0] : 0;
    capture(walk, program, TRIGGER_SWITCH, now);
    if (c_depth == ALL_C_FRAMES)
        send_native(&walk->event, false);
    send_event(&walk->event, 0);
}

static __always_inline __s64 length_ns(const struct wait_clock *from, const struct wait_clock *to)
{
    return to->asleep_ns - from->asleep_ns + to->ready_ns - from->ready_ns;
}

SEC("tp_btf/sched_switch")
int BPF_PROG(on_switch, bool is_preempted, struct task_struct *task, struct task_struct *next,
             unsigned int state)
{
    const __u32 tid = task->pid;
    struct waiter *waiter;
    struct wait_record *record;
    struct budget *budget;
    __u32 odds = 1, flags = !is_preempted && state ? WAIT_IS_ASLEEP : 0;
    bool pays_itself;
    __u64 now;

    /* Every thread of the machine comes here. In its first PID namespace, most can leave at once.
     */
    if (!is_on || !tid || (!filter.pid_namespace && !filter_has(&filter, task->tgid)))
        return 0;
    waiter = bpf_map_lookup_elem(&waiters, &tid) ?: add_waiter(task, tid);
    if (!waiter)
        return 0;
    if (filter.cgroup && !is_in_cgroup(task)) {
        bpf_map_delete_elem(&waiters, &tid);
        return 0;
    }
    record = scratch(&wait_records, TRIGGER_SWITCH);
    budget = scratch(&budgets, 0);
    if (!record || !budget)
        return 0;
    now = bpf_ktime_get_ns();
    waiter->stolen_ns = waiter->clock.asleep_ns ? stolen_ns(task, waiter) : 0;
    record->to = read_clock(task, waiter->stolen_ns, now);
    record->to.count--; /* the kernel has counted this one already */
    /* A thread that seldom sleeps has an event each time, however busy the others are. */
    pays_itself = flags & WAIT_IS_ASLEEP && waiter->paid_until_ns <= (__s64)now;
    if (pays_itself || draw(budget, &odds, now))
        flags |= WAIT_HAS_EVENT;
    if (odds > 1 && now - waiter->sampled_ns > REMINDER_NS) {
        flags |= WAIT_IS_SAMPLED;
        waiter->sampled_ns = now;
    }
    if (flags & ~WAIT_IS_ASLEEP || waiter->has_event ||
        length_ns(&waiter->clock, &record->to) >= SHORT_WAIT_NS) {
        describe_wait(record, task, waiter);
        record->flags |= flags;
        record->program = waiter->program;
        if (flags & WAIT_HAS_EVENT && flags & WAIT_IS_ASLEEP)
            add_cause(record, task);
        if (send_wait(record) && flags & WAIT_HAS_EVENT)
            add_event(record, now);
    }
    if (pays_itself)
        pay(&waiter->paid_until_ns, THREAD_SAVINGS_NS, THREAD_PRICE, now);
    else if (flags & WAIT_HAS_EVENT)
        pay(&budget->paid_until_ns, CPU_SAVINGS_NS, CPU_PRICE, now);
    waiter->clock = record->to;
    waiter->cpu_ns = task->se.sum_exec_runtime;
    waiter->odds = odds;
    waiter->is_asleep = flags & WAIT_IS_ASLEEP;
    waiter->has_event = flags & WAIT_HAS_EVENT;
    return 0;
}

#endif
