#include "sample/ticker.h"

#include <errno.h>
#include <linux/perf_event.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/syscall.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include <vmtally/versions.h>

#include "attach/loader.h"
#include "base/message.h"

#include "sample.skel.h"

struct clock {
    struct bpf_link *link; /* NULL if the CPU is offline */
    int fd;                /* the link's */
    uint64_t count;        /* a second ago */
};

struct ticker {
    struct sample_bpf *bpf;
    struct ring_buffer *ring;
    int wakeups;
    int seconds;
    uint64_t period_ns;
    int cpu_count;
    struct clock clocks[]; /* by CPU */
};

static int load(struct ticker *ticker, const struct ticker_plan *plan)
{
    struct epoll_event edge = {.events = EPOLLIN | EPOLLET};
    const struct itimerspec each_second = {{.tv_sec = 1}, {.tv_sec = 1}};
    struct sample_bpf *bpf = ticker->bpf;
    int err;

    bpf->rodata->period_ns = plan->period_ns;
    bpf->rodata->wanted_depth = plan->depth;
    bpf->rodata->marks_counting = plan->marks_counting;
    for (unsigned i = 0; i < VMT_VERSION_COUNT; i++)
        memcpy(bpf->rodata->version_offsets[i], vmt_version_find(VMT_OLDEST_MINOR + i)->offsets,
               sizeof(bpf->rodata->version_offsets[i]));
    err = sample_bpf__load(bpf);
    if (!err)
        err = sample_bpf__attach(bpf);
    if (err)
        return err;
    ticker->ring =
        ring_buffer__new(bpf_map__fd(bpf->maps.ring), plan->on_record, plan->context, NULL);
    if (!ticker->ring)
        return -errno;
    /* The ring itself is readable as soon as it holds anything. This is only when BPF says so. */
    ticker->wakeups = epoll_create1(EPOLL_CLOEXEC);
    if (ticker->wakeups < 0 ||
        epoll_ctl(ticker->wakeups, EPOLL_CTL_ADD, bpf_map__fd(bpf->maps.ring), &edge))
        return -errno;
    ticker->seconds = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK);
    if (ticker->seconds < 0 || timerfd_settime(ticker->seconds, 0, &each_second, NULL) ||
        epoll_ctl(ticker->wakeups, EPOLL_CTL_ADD, ticker->seconds, &edge))
        return -errno;
    return 0;
}

static int start_clock(struct ticker *ticker, int cpu)
{
    struct perf_event_attr clock = {
        .type = PERF_TYPE_SOFTWARE,
        .size = sizeof(clock),
        .config = PERF_COUNT_SW_CPU_CLOCK,
        .sample_period = ticker->period_ns,
        .disabled = true,
    };
    int fd = (int)syscall(SYS_perf_event_open, &clock, -1, cpu, -1, PERF_FLAG_FD_CLOEXEC), err;

    if (fd < 0)
        return errno == ENODEV ? 0 : -errno;
    ticker->clocks[cpu].fd = fd;
    ticker->clocks[cpu].link = bpf_program__attach_perf_event(ticker->bpf->progs.on_tick, fd);
    if (ticker->clocks[cpu].link)
        return 0;
    err = -errno;
    close(fd);
    return err;
}

/* A CPU that has come online has no clock, or one that stopped for good when it went offline. */
static void restart_clocks(struct ticker *ticker)
{
    for (int cpu = 0; cpu < ticker->cpu_count; cpu++) {
        struct clock *clock = &ticker->clocks[cpu];
        uint64_t before = clock->count;

        if (clock->link && read(clock->fd, &clock->count, sizeof(clock->count)) > 0 &&
            clock->count != before)
            continue;
        bpf_link__destroy(clock->link);
        *clock = (struct clock){0};
        start_clock(ticker, cpu);
    }
}

static int explain_clock(int error)
{
    if (error == -EACCES || error == -EPERM)
        return message_error(error, "no permission to sample the CPUs' clocks; run vmtally with "
                                    "sudo, where perf_event_open is allowed");
    return message_error(error, "cannot sample the CPUs' clocks: %s; leave out the set `time`",
                         strerror(-error));
}

int ticker_open(const struct ticker_plan *plan, struct ticker **opened)
{
    int cpus = libbpf_num_possible_cpus(), err;
    struct ticker *ticker;

    *opened = NULL;
    if (cpus < 0)
        return message_error(cpus, "cannot count the CPUs: %s; mount /sys", strerror(-cpus));
    *opened = ticker = calloc(1, sizeof(*ticker) + (size_t)cpus * sizeof(struct clock));
    if (!ticker)
        return message_error(-ENOMEM, "out of memory");
    ticker->wakeups = ticker->seconds = -1;
    ticker->period_ns = plan->period_ns;
    ticker->cpu_count = cpus;
    ticker->bpf = sample_bpf__open();
    err = ticker->bpf ? load(ticker, plan) : -ENOMEM;
    if (err)
        return loader_explain(err);
    for (int cpu = 0; !err && cpu < cpus; cpu++)
        err = start_clock(ticker, cpu);
    return err ? explain_clock(err) : 0;
}

void ticker_close(struct ticker *ticker)
{
    if (!ticker)
        return;
    for (int cpu = 0; cpu < ticker->cpu_count; cpu++)
        bpf_link__destroy(ticker->clocks[cpu].link);
    if (ticker->seconds >= 0)
        close(ticker->seconds);
    if (ticker->wakeups >= 0)
        close(ticker->wakeups);
    ring_buffer__free(ticker->ring);
    sample_bpf__destroy(ticker->bpf);
    free(ticker);
}

struct filter *ticker_filter(struct ticker *ticker)
{
    return &ticker->bpf->bss->filter;
}

void ticker_switch(struct ticker *ticker, bool on)
{
    ticker->bpf->bss->is_sampling = on;
}

int ticker_fd(const struct ticker *ticker)
{
    return ticker->wakeups;
}

void ticker_deliver(struct ticker *ticker)
{
    struct epoll_event wakeups[2];

    epoll_wait(ticker->wakeups, wakeups, 2, 0);
    ring_buffer__consume(ticker->ring);
}

bool ticker_next_second(struct ticker *ticker)
{
    uint64_t seconds;

    if (read(ticker->seconds, &seconds, sizeof(seconds)) < 0)
        return false;
    restart_clocks(ticker);
    return true;
}

uint64_t ticker_take_dropped(struct ticker *ticker)
{
    return __atomic_exchange_n(&ticker->bpf->bss->dropped, 0, __ATOMIC_RELAXED);
}
