/* The collector lists a process's threads: each one's wait so far, and what it waits for. It reads
 * these records from the iterator, and not from the ring. With ALL_C_FRAMES, a struct machine
 * follows each. */
#ifndef TRIGGERS_LISTING_BPF_H
#define TRIGGERS_LISTING_BPF_H

#include "native.bpf.h"
#include "waits.bpf.h"

SCRATCH(machines, struct machine, 1);

struct bpf_iter_meta {
    struct seq_file *seq;
} RELOCATED;

struct bpf_iter__task {
    struct bpf_iter_meta *meta;
    struct task_struct *task;
} RELOCATED;

SEC("iter.s/task")
int list_thread(struct bpf_iter__task *context)
{
    struct wait_record *record = scratch(&wait_records, TRIGGER_LISTING);
    struct task_struct *task = context->task;
    struct machine *machine = scratch(&machines, 0);
    const struct waiter *waiter;
    struct wait_cause *cause;
    __u32 tid, polled = -1;

    if (!task || !record || !machine || task->flags & IS_EXITING)
        return 0;
    tid = task->pid;
    waiter = bpf_map_lookup_elem(&waiters, &tid);
    describe_wait(record, task, waiter);
    record->pointer = thread_pointer(task);
    record->program = program_of(task, 0);
    record->to = read_clock(task, waiter ? waiter->stolen_ns : 0, bpf_ktime_get_ns());
    cause = &record->cause;
    if (BPF_CORE_READ_BITFIELD_PROBED(task, on_cpu)) {
        record->flags |= WAIT_IS_RUNNING;
    } else if (task->__state) {
        record->flags |= WAIT_IS_ASLEEP;
        read_call(cause, task);
        if (polls_one(cause))
            bpf_copy_from_user_task(&polled, sizeof(polled), (void *)cause->arguments[0], task, 0);
        read_file(cause, (__u64)BPF_CORE_READ(task, files),
                  polls_one(cause) ? polled : cause->arguments[0]);
    }
    bpf_seq_write(context->meta->seq, record, wait_record_size(record));
    if (c_depth == ALL_C_FRAMES) {
        read_machine(machine, task);
        machine->thread = thread_id(task);
        bpf_seq_write(context->meta->seq, machine, sizeof(*machine));
    }
    return 0;
}

#endif
