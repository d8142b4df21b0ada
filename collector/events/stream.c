#include "events/stream.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <unistd.h>

#include <vmtally/versions.h>

#include "attach/loader.h"
#include "base/memory.h"

#include "events.skel.h"

struct stream {
    struct events_bpf *bpf;
    struct ring_buffer *ring;
    int wakeups;
};

static int load(struct events_bpf *bpf, const struct stream_plan *plan)
{
    bpf->rodata->period_ns = plan->period_ns;
    bpf->rodata->wanted_depth = plan->depth;
    bpf->rodata->wants_regions = plan->regions;
    bpf->rodata->marks_counting = plan->marks_counting;
    for (unsigned i = 0; i < VMT_VERSION_COUNT; i++)
        memcpy(bpf->rodata->version_offsets[i], vmt_version_find(VMT_OLDEST_MINOR + i)->offsets,
               sizeof(bpf->rodata->version_offsets[i]));
    return events_bpf__load(bpf) ?: events_bpf__attach(bpf);
}

/* The ring itself is readable as soon as it holds anything. `wakeups` is only when BPF says so. */
static int open_ring(struct stream *stream, record_visitor *visit, void *context)
{
    struct epoll_event edge = {.events = EPOLLIN | EPOLLET};
    int ring = bpf_map__fd(stream->bpf->maps.ring);

    stream->ring = ring_buffer__new(ring, visit, context, NULL);
    if (!stream->ring || (stream->wakeups = epoll_create1(EPOLL_CLOEXEC)) < 0 ||
        epoll_ctl(stream->wakeups, EPOLL_CTL_ADD, ring, &edge))
        return -errno;
    return 0;
}

int stream_open(const struct stream_plan *plan, record_visitor *visit, void *context,
                struct stream **opened)
{
    struct stream *stream = memory_alloc(1, sizeof(*stream));
    int err;

    *opened = stream;
    stream->wakeups = -1;
    stream->bpf = memory_check(events_bpf__open());
    err = load(stream->bpf, plan) ?: open_ring(stream, visit, context);
    return err ? loader_explain(err) : 0;
}

void stream_close(struct stream *stream)
{
    if (!stream)
        return;
    if (stream->wakeups >= 0)
        close(stream->wakeups);
    ring_buffer__free(stream->ring);
    events_bpf__destroy(stream->bpf);
    free(stream);
}

struct filter *stream_filter(struct stream *stream)
{
    return &stream->bpf->bss->filter;
}

void stream_switch(struct stream *stream, bool on)
{
    stream->bpf->bss->is_on = on;
}

struct bpf_link *stream_attach_tick(struct stream *stream, int fd)
{
    return bpf_program__attach_perf_event(stream->bpf->progs.on_tick, fd);
}

int stream_fd(const struct stream *stream)
{
    return stream->wakeups;
}

void stream_deliver(struct stream *stream)
{
    struct epoll_event wakeup;

    epoll_wait(stream->wakeups, &wakeup, 1, 0);
    ring_buffer__consume(stream->ring);
}

uint64_t stream_take_dropped(struct stream *stream, enum trigger trigger)
{
    return __atomic_exchange_n(&stream->bpf->bss->dropped_ns[trigger], 0, __ATOMIC_RELAXED);
}
