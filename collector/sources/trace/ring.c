#include "sources/trace/ring.h"

#include <errno.h>
#include <stdlib.h>

#include <vmtally/protocol.h>

#include "attach/loader.h"
#include "attach/uprobes.h"
#include "base/memory.h"
#include "trace.h"

#include "trace.skel.h"

struct ring {
    struct ring_plan plan;
    struct trace_bpf *bpf;
    struct uprobes *uprobes;
    struct ring_buffer *records;
    int delivered; /* in this batch */
};

static int on_record(void *context, void *data, size_t size)
{
    struct ring *ring = context;

    ring->plan.record(ring->plan.context, data, size);
    return ++ring->delivered < RING_BATCH ? 0 : -EAGAIN;
}

static int load(struct ring *ring)
{
    struct trace_bpf *bpf = ring->bpf;
    int err;

    uprobes_prepare(ring->uprobes, bpf->progs.on_hit);
    bpf->rodata->with_stack = ring->plan.with_stack;
    bpf_map__set_max_entries(bpf->maps.records, ring->plan.bytes);
    err = trace_bpf__load(bpf);
    if (!err)
        err = trace_bpf__attach(bpf);
    if (err)
        return err;
    ring->records = ring_buffer__new(bpf_map__fd(bpf->maps.records), on_record, ring, NULL);
    return ring->records ? 0 : -errno;
}

int ring_open(const struct ring_plan *plan, struct ring **opened)
{
    struct ring *ring = memory_alloc(1, sizeof(*ring));
    int err;

    *opened = ring;
    ring->plan = *plan;
    ring->uprobes = uprobes_new(plan->per_process);
    ring->bpf = trace_bpf__open();
    err = ring->bpf ? load(ring) : -errno;
    return err ? loader_explain(err) : 0;
}

void ring_close(struct ring *ring)
{
    if (!ring)
        return;
    uprobes_free(ring->uprobes, false);
    ring_buffer__free(ring->records);
    trace_bpf__destroy(ring->bpf);
    free(ring);
}

struct filter *ring_filter(struct ring *ring)
{
    return &ring->bpf->bss->filter;
}

static uint64_t cookie(const struct binary *binary, uint32_t role)
{
    return (union trace_cookie){.probe = {binary->number, role}}.value;
}

/* The selector comes first, so that no hit lacks its stack. Each interpreter fires
 * flush as it starts, which tells a quiet run from one that had no probes. */
int ring_attach(struct ring *ring, const struct binary *binary, pid_t pid)
{
    struct probe_list list = {.binary = binary};
    uint64_t present;
    const struct vmt_wants stack = VMT_WANTS_OF(ring->plan.with_stack ? VMT_WANT(STACK) : 0);
    int err = probe_list_add_selectors(
        &list, vmt_wants_translate(&vmt_builtin_layout, stack, binary->layout),
        cookie(binary, TRACE_ROLE_SELECTOR));

    if (!err)
        err = probe_list_add(&list, VMT_BATCH_PROVIDER, "flush", cookie(binary, TRACE_ROLE_FLUSH));
    /* An older interpreter lacks some probes, which is an error only if it has none of the rest. */
    present = ring->plan.probes & probe_list_present(binary);
    for (enum vmt_probe probe = 0; !err && probe < VMT_PROBE_COUNT; probe++) {
        if ((present ? present : ring->plan.probes) >> probe & 1)
            err = probe_list_add_probe(&list, probe, cookie(binary, probe));
    }
    return err ? err : uprobes_attach(ring->uprobes, ring->bpf->progs.on_hit, &list, pid);
}

void ring_detach(struct ring *ring, const struct binary *binary)
{
    uprobes_detach(ring->uprobes, binary);
}

void ring_begin(struct ring *ring)
{
    uprobes_mention_forks(ring->uprobes);
    ring->bpf->bss->enabled = true;
}

void ring_end(struct ring *ring)
{
    ring->bpf->bss->enabled = false;
}

int ring_fd(const struct ring *ring)
{
    return ring_buffer__epoll_fd(ring->records);
}

int ring_read(struct ring *ring)
{
    ring->delivered = 0;
    ring_buffer__consume(ring->records);
    return ring->delivered;
}

uint64_t ring_dropped(const struct ring *ring)
{
    return ring->bpf->bss->dropped;
}

bool ring_has_seen_target(const struct ring *ring)
{
    return ring->bpf->bss->seen;
}
