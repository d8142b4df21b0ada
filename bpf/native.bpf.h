/* What the collector needs for a thread's C frames: its registers, and a copy of its stack. */
#ifndef NATIVE_BPF_H
#define NATIVE_BPF_H

#include "native_records.h"
#include "programs.bpf.h"
#include "thread.bpf.h"
#include "wait_cause.bpf.h"

struct mm_struct___vdso {
    struct {
        void *vdso;
    } context;
} RELOCATED;

const volatile __u32 c_depth;

/* The kernel's struct pt_regs begins as ptrace's registers do. These are indexes of its words. */
#ifdef __TARGET_ARCH_x86
#define SAVED_PC 16
#define SAVED(number)                                                                              \
    ((const __u8[REGISTERS]){10, 12, 11, 5, 13, 14, 4, 19, 9, 8, 7, 6, 3, 2, 1, 0, 16}[number])
#else
#define SAVED_PC 32
#define SAVED(number) (number)
#endif

/* `task` must be a pointer whose type the verifier knows, here and below. */
static __always_inline __u64 saved_word(struct task_struct *task, __u32 index)
{
    return ((const __u64 *)bpf_task_pt_regs(task))[index];
}

static __always_inline __u64 user_stack_pointer(struct task_struct *task)
{
    return saved_word(task, SAVED(STACK_POINTER));
}

static __always_inline void read_machine(struct machine *machine, struct task_struct *task)
{
    struct mm_struct *memory = BPF_CORE_READ(task, mm);

    machine->pc = saved_word(task, SAVED_PC);
#pragma unroll
    for (int i = 0; i < REGISTERS; i++)
        machine->registers[i] = saved_word(task, SAVED(i));
    machine->thread_pointer = thread_pointer(task);
    machine->first_stack = BPF_CORE_READ(memory, start_stack);
    machine->vdso = (__u64)BPF_CORE_READ((struct mm_struct___vdso *)memory, context.vdso);
}

/* Global, so that the verifier goes through its loop only once. */
__noinline int current_parent(void)
{
    return (int)process_id(bpf_get_current_task_btf()->real_parent);
}

/* One read of them all would fail for a single page that the thread has never touched. */
static __always_inline void copy_pages(struct bpf_dynptr *room, __u64 start)
{
    for (__u64 at = 0; at < C_STACK_PAGES * C_STACK_PAGE; at += C_STACK_PAGE) {
        void *page = bpf_dynptr_data(room, sizeof(struct native_record) + at, C_STACK_PAGE);

        if (!page)
            return;
        peek(page, C_STACK_PAGE, start + at);
    }
}

/* Global, so that the verifier does not follow each of its branches through copy_pages(). */
__noinline __u64 current_stack_size(__u64 start)
{
    struct task_struct *task = bpf_get_current_task_btf();

    return C_STACK_PAGE * c_stack_pages(start, task->mm->start_stack, thread_pointer(task));
}

/* For the current thread, before its event is sent. Returns false if the ring has no room. */
__noinline int send_native(const struct event_record *event, bool is_in_kernel)
{
    struct task_struct *task = bpf_get_current_task_btf();
    const __u64 start = c_stack_start(user_stack_pointer(task));
    struct native_record *record;
    struct bpf_dynptr room;
    __u64 stack_size, wakeup;

    if (!event || !task->mm)
        return true;
    stack_size = c_depth == ALL_C_FRAMES ? current_stack_size(start) : 0;
    wakeup = wakeup_flag(sizeof(*record) + stack_size, false);
    bpf_ringbuf_reserve_dynptr(&ring, sizeof(*record) + stack_size, 0, &room);
    record = bpf_dynptr_data(&room, 0, sizeof(*record));
    if (!record) {
        bpf_ringbuf_discard_dynptr(&room, 0);
        return false;
    }
    record->kind = RECORD_NATIVE;
    record->slot = bpf_get_smp_processor_id() * UNWINDING_TRIGGERS + event->trigger;
    record->time_ns = event->time_ns;
    record->program = event->program;
    record->tid = event->tid;
    record->is_in_kernel = is_in_kernel;
    record->call = current_call(task);
    read_machine(&record->machine, task);
    record->machine.parent = current_parent();
    record->stack_start = start;
    record->stack_size = stack_size;
    if (c_depth == ALL_C_FRAMES)
        copy_pages(&room, start);
    bpf_ringbuf_submit_dynptr(&room, wakeup);
    return true;
}

#endif
