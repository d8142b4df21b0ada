#include "events/cpu_clocks.h"

#include <bpf/libbpf.h>
#include <errno.h>
#include <linux/perf_event.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/memory.h"
#include "base/message.h"

struct cpu_clock {
    struct bpf_link *link; /* NULL if the CPU is offline */
    int fd;                /* the link's */
    uint64_t count;        /* at the last update */
};

struct cpu_clocks {
    struct stream *stream;
    uint64_t period_ns;
    uint64_t due;
    int count;
    struct cpu_clock by_cpu[];
};

static int start_clock(struct cpu_clocks *clocks, int cpu)
{
    struct perf_event_attr clock = {
        .type = PERF_TYPE_SOFTWARE,
        .size = sizeof(clock),
        .config = PERF_COUNT_SW_CPU_CLOCK,
        .sample_period = clocks->period_ns,
        .disabled = true,
    };
    int fd = (int)syscall(SYS_perf_event_open, &clock, -1, cpu, -1, PERF_FLAG_FD_CLOEXEC), err;

    if (fd < 0)
        return errno == ENODEV ? 0 : -errno;
    clocks->by_cpu[cpu] = (struct cpu_clock){stream_attach_tick(clocks->stream, fd), fd, 0};
    if (clocks->by_cpu[cpu].link)
        return 0;
    err = -errno;
    close(fd);
    return err;
}

int cpu_clocks_open(struct stream *stream, uint64_t period_ns, struct cpu_clocks **opened)
{
    int cpus = libbpf_num_possible_cpus(), err = 0;
    struct cpu_clocks *clocks;

    if (cpus < 0)
        return message_error(cpus, "cannot count the CPUs: %s; mount /sys", strerror(-cpus));
    *opened = clocks = memory_alloc(1, sizeof(*clocks) + (size_t)cpus * sizeof(struct cpu_clock));
    *clocks = (struct cpu_clocks){stream, period_ns, clock_now() + SECOND, cpus};
    for (int cpu = 0; !err && cpu < cpus; cpu++)
        err = start_clock(clocks, cpu);
    if (err == -EACCES || err == -EPERM)
        return message_error(err, "no permission to sample the CPUs' clocks; run vmtally with "
                                  "sudo, where perf_event_open is allowed");
    if (err)
        return message_error(err, "cannot sample the CPUs' clocks: %s; leave out the set `time`",
                             strerror(-err));
    return 0;
}

/* A CPU that has come online has no clock, or one that stopped for good when it went offline. */
void cpu_clocks_update(struct cpu_clocks *clocks)
{
    if (clock_now() < clocks->due)
        return;
    clocks->due = clock_now() + SECOND / 2; /* the stream wakes us each second */
    for (int cpu = 0; cpu < clocks->count; cpu++) {
        struct cpu_clock *clock = &clocks->by_cpu[cpu];
        uint64_t before = clock->count;

        if (clock->link && read(clock->fd, &clock->count, sizeof(clock->count)) > 0 &&
            clock->count != before)
            continue;
        bpf_link__destroy(clock->link);
        *clock = (struct cpu_clock){0};
        start_clock(clocks, cpu);
    }
}

void cpu_clocks_close(struct cpu_clocks *clocks)
{
    for (int cpu = 0; clocks && cpu < clocks->count; cpu++)
        bpf_link__destroy(clocks->by_cpu[cpu].link);
    free(clocks);
}
