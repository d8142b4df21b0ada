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

struct stack_copy {
    __u8 *into;
    __u64 room; /* in pages */
    __u64 start;
};

/* One read of them all would fail for a single page that the thread has never touched. */
static long copy_page(__u32 index, const struct stack_copy *copy)
{
    __u64 page = index;

    barrier_var(page);
    if (page < copy->room)
        peek(copy->into + page * C_STACK_PAGE, C_STACK_PAGE, copy->start + page * C_STACK_PAGE);
    return 0;
}

/* For the current thread, before its event is sent. Returns false if the ring has no room. */
__noinline int send_native(const struct event_record *event, bool is_in_kernel)
{
    struct task_struct *task = bpf_get_current_task_btf();
    const __u64 start = c_stack_start(user_stack_pointer(task));
    struct native_record *record;
    __u64 pages = 0, room = 0, size, wakeup;

    if (!event || !task->mm)
        return true;
    if (c_depth == ALL_C_FRAMES) {
        pages = c_stack_pages(start, task->mm->start_stack, thread_pointer(task));
        /* The verifier must know the size of a reservation, so there are only a few. */
        for (room = 2; room < C_STACK_PAGES && room < pages; room *= 2)
            barrier_var(room);
    }
    size = sizeof(*record) + room * C_STACK_PAGE;
    wakeup = wakeup_flag(size, false);
    record = bpf_ringbuf_reserve(&ring, size, 0);
    if (!record)
        return false;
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
    record->stack_size = pages * C_STACK_PAGE;
    bpf_loop(pages, copy_page, &(struct stack_copy){record->stack, room, start}, 0);
    bpf_ringbuf_submit(record, wakeup);
    return true;
}

#endif
