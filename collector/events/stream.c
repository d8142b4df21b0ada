#include "events/stream.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <unistd.h>

#include <vmtally/versions.h>

#include "attach/loader.h"
#include "base/array.h"
#include "base/memory.h"

#include "events.skel.h"

struct stream {
    struct events_bpf *bpf;
    struct ring_buffer *ring;
    int wakeups;
};

static bool only_lists(const struct stream_plan *plan)
{
    return plan->triggers == 1 << TRIGGER_LISTING;
}

/* The verifier takes its time over each program, and the kernel over each large map. */
static void leave_out_unused(struct events_bpf *bpf, const struct stream_plan *plan)
{
    struct bpf_map *const large[] = {bpf->maps.ring, bpf->maps.programs, bpf->maps.hints,
                                     bpf->maps.codes};
    bool has_switch = plan->triggers & 1 << TRIGGER_SWITCH;
    struct bpf_program *program;

    bpf_object__for_each_program (program, bpf->obj)
        bpf_program__set_autoload(program, !only_lists(plan));
    for (size_t i = 0; i < ARRAY_LENGTH(large); i++)
        bpf_map__set_autocreate(large[i], !only_lists(plan));
    bpf_program__set_autoload(bpf->progs.on_tick, plan->triggers & 1 << TRIGGER_TICK);
    bpf_program__set_autoload(bpf->progs.on_switch, has_switch);
    bpf_program__set_autoload(bpf->progs.list_thread, has_switch || only_lists(plan));
    bpf_program__set_autoattach(bpf->progs.list_thread, false);
    bpf_program__set_autoload(bpf->progs.on_mapping, plan->c_depth && !only_lists(plan));
    bpf_program__set_autoattach(bpf->progs.on_mapping, false);
    bpf->rodata->measures_waits = has_switch;
    if (!has_switch)
        bpf_map__set_max_entries(bpf->maps.waiters, 1);
}

static int load(struct events_bpf *bpf, const struct stream_plan *plan)
{
    leave_out_unused(bpf, plan);
    bpf->rodata->period_ns = plan->period_ns;
    bpf->rodata->wanted_depth = plan->depth;
    bpf->rodata->c_depth = plan->c_depth;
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
    if (!only_lists(plan) && (err = loader_check_kernel()))
        return err;
    stream->bpf = memory_check(events_bpf__open());
    err = load(stream->bpf, plan);
    if (!err && !only_lists(plan))
        err = open_ring(stream, visit, context);
    /* The kernel may lack its tracepoint. Mappings are then all read from /proc. */
    if (!err && bpf_program__autoload(stream->bpf->progs.on_mapping))
        stream->bpf->links.on_mapping = bpf_program__attach(stream->bpf->progs.on_mapping);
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
    if (stream)
        stream->bpf->bss->is_on = on;
}

struct bpf_link *stream_attach_tick(struct stream *stream, int fd)
{
    return bpf_program__attach_perf_event(stream->bpf->progs.on_tick, fd);
}

int stream_list(struct stream *stream, pid_t pid, struct buffer *records)
{
    union bpf_iter_link_info process = {.task.pid = (__u32)pid};
    LIBBPF_OPTS(bpf_link_create_opts, options, .iter_info = &process,
                .iter_info_len = sizeof(process));
    int link = bpf_link_create(bpf_program__fd(stream->bpf->progs.list_thread), 0, BPF_TRACE_ITER,
                               &options);
    int iterator = link < 0 ? -1 : bpf_iter_create(link);
    char bytes[1 << 15];
    ssize_t size = -1;
    int err;

    while (iterator >= 0 && (size = read(iterator, bytes, sizeof(bytes))) > 0)
        fwrite(bytes, 1, (size_t)size, records->stream);
    err = size < 0 && errno != ESRCH ? -errno : 0;
    buffer_flush(records);
    if (iterator >= 0)
        close(iterator);
    if (link >= 0)
        close(link);
    return err;
}

bool stream_lists_machines(const struct stream *stream)
{
    return stream && stream->bpf->rodata->c_depth == ALL_C_FRAMES;
}

uint64_t stream_take_lost_waits(struct stream *stream)
{
    return stream ? __atomic_exchange_n(&stream->bpf->bss->lost_waits, 0, __ATOMIC_RELAXED) : 0;
}

int stream_fd(const struct stream *stream)
{
    return stream->wakeups;
}

void stream_deliver(struct stream *stream)
{
    struct epoll_event wakeup;

    if (!stream)
        return;
    epoll_wait(stream->wakeups, &wakeup, 1, 0);
    ring_buffer__consume(stream->ring);
}

uint64_t stream_take_dropped(struct stream *stream, enum trigger trigger)
{
    return stream ? __atomic_exchange_n(&stream->bpf->bss->dropped_ns[trigger], 0, __ATOMIC_RELAXED)
                  : 0;
}
