#include "events/c_stacks.h"

#include <linux/perf_event.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/proc.h"

#define SAMPLE_AFTER_NS 20000
#define SAMPLE_TIMEOUT_MS 200
#define SAMPLED_STACK_BYTES (60U << 10) /* a sample is under 64 KB */
#define SAMPLE_ROOM (128U << 10)

/* Where each register is in a sample, which has them in the order of the mask's bits. */
#ifdef __x86_64__
#define SAMPLED_MASK 0xFF01FFULL
#define SAMPLED_PC 8
#define SAMPLED(number)                                                                            \
    ((const __u8[REGISTERS]){0, 3, 2, 1, 4, 5, 6, 7, 9, 10, 11, 12, 13, 14, 15, 16, 8}[number])
#else
#define SAMPLED_MASK 0x1FFFFFFFFULL
#define SAMPLED_PC 32
#define SAMPLED(number) (number)
#endif

struct sample {
    struct perf_event_header header;
    __u64 abi;
    __u64 registers[__builtin_popcountll(SAMPLED_MASK)];
    __u64 size;
    __u64 stack[]; /* `size` bytes, and then how many of them have been copied */
};

static void read_stack(struct native_record *record)
{
    const struct machine *machine = &record->machine;

    record->stack_start = c_stack_start(machine->registers[STACK_POINTER]);
    record->stack_size = C_STACK_PAGE * c_stack_pages(record->stack_start, machine->first_stack,
                                                      machine->thread_pointer);
    for (__u64 at = 0; at < record->stack_size; at += C_STACK_PAGE)
        proc_read_memory((pid_t)record->program.pid, record->stack_start + at, record->stack + at,
                         C_STACK_PAGE);
}

/* The kernel's copy ends at a page that is not in memory. What lies beyond changes more slowly. */
static bool take_sample(struct native_record *record, const struct sample *sample)
{
    struct machine *machine = &record->machine;

    if (sample->header.type != PERF_RECORD_SAMPLE || sample->abi != PERF_SAMPLE_REGS_ABI_64)
        return false;
    machine->pc = sample->registers[SAMPLED_PC];
    for (int i = 0; i < REGISTERS; i++)
        machine->registers[i] = sample->registers[SAMPLED(i)];
    read_stack(record);
    memcpy(record->stack + (machine->registers[STACK_POINTER] - record->stack_start), sample->stack,
           sample->size ? sample->stack[sample->size / 8] : 0);
    return true;
}

static bool sample_thread(struct native_record *record, pid_t thread)
{
    struct perf_event_attr clock = {
        .type = PERF_TYPE_SOFTWARE,
        .size = sizeof(clock),
        .config = PERF_COUNT_SW_CPU_CLOCK,
        .sample_period = SAMPLE_AFTER_NS,
        .sample_type = PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER,
        .sample_regs_user = SAMPLED_MASK,
        .sample_stack_user = SAMPLED_STACK_BYTES,
        .disabled = true,
        .wakeup_events = 1,
    };
    const size_t page = (size_t)getpagesize();
    int fd = (int)syscall(SYS_perf_event_open, &clock, thread, -1, -1, PERF_FLAG_FD_CLOEXEC);
    char *ring = fd < 0 ? MAP_FAILED
                        : mmap(NULL, page + SAMPLE_ROOM, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    bool is_taken = ring != MAP_FAILED && !ioctl(fd, PERF_EVENT_IOC_REFRESH, 1) &&
                    poll(&(struct pollfd){fd, .events = POLLIN}, 1, SAMPLE_TIMEOUT_MS) > 0 &&
                    take_sample(record, (const struct sample *)(ring + page));

    if (ring != MAP_FAILED)
        munmap(ring, page + SAMPLE_ROOM);
    if (fd >= 0)
        close(fd);
    return is_taken;
}

static struct native_record *new_record(const struct wait_record *thread,
                                        const struct machine *machine)
{
    struct native_record *record = memory_alloc(1, sizeof(*record) + C_STACK_PAGES * C_STACK_PAGE);

    record->program = thread->program;
    record->machine = *machine;
    return record;
}

struct native_record *c_stack_copy(const struct wait_record *thread, const struct machine *machine)
{
    struct native_record *record =
        thread->flags & WAIT_IS_RUNNING ? NULL : new_record(thread, machine);

    if (record)
        read_stack(record);
    return record;
}

struct native_record *c_stack_sample(const struct wait_record *thread,
                                     const struct machine *machine)
{
    struct native_record *record = new_record(thread, machine);

    if (sample_thread(record, (pid_t)machine->thread))
        return record;
    free(record);
    return NULL;
}
