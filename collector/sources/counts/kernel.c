#include "sources/counts/kernel.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "attach/kernel_types.h"
#include "attach/loader.h"
#include "base/clock.h"

#include "base/memory.h"
#include "count.skel.h"

struct kernel {
    struct kernel_plan plan;
    struct count_bpf *bpf;
    struct uprobes *uprobes;
    struct ring_buffer *notices;
};

static int on_notice(void *context, void *data, size_t size)
{
    const struct kernel *kernel = context;

    if (size == sizeof(struct notice))
        kernel->plan.notice(kernel->plan.context, data);
    return 0;
}

static int load(struct kernel *kernel)
{
    struct count_bpf *bpf = kernel->bpf;
    int err;

    uprobes_prepare(kernel->uprobes, bpf->progs.on_batch);
    uprobes_prepare(kernel->uprobes, bpf->progs.on_hit);
    bpf_program__set_autoload(bpf->progs.on_hit, kernel->plan.per_event);
    bpf_program__set_autoload(bpf->progs.on_move, kernel->plan.has_cgroup);
    bpf_program__set_autoattach(bpf->progs.before_exec, false);
    bpf_map__set_max_entries(bpf->maps.pages, (__u32)(kernel->plan.buffer_bytes / SNAPSHOT_PAGE));
    err = kernel_types_load(bpf->skeleton);
    if (!err)
        err = count_bpf__attach(bpf);
    if (err)
        return err;
    /* Older kernels lack this tracepoint, and we do without it. */
    bpf->links.before_exec = bpf_program__attach(bpf->progs.before_exec);
    bpf->bss->started_ns = clock_now();
    kernel->notices = ring_buffer__new(bpf_map__fd(bpf->maps.notices), on_notice, kernel, NULL);
    return kernel->notices ? 0 : -errno;
}

int kernel_open(const struct kernel_plan *plan, struct kernel **opened)
{
    struct kernel *kernel = memory_alloc(1, sizeof(*kernel));
    int err;

    *opened = kernel;
    kernel->plan = *plan;
    kernel->uprobes = uprobes_new(plan->per_process);
    kernel->bpf = count_bpf__open_opts(kernel_types_options());
    err = kernel->bpf ? load(kernel) : -errno;
    return err ? loader_explain(err) : 0;
}

void kernel_close(struct kernel *kernel, bool probes_are_idle)
{
    if (!kernel)
        return;
    uprobes_free(kernel->uprobes, probes_are_idle);
    ring_buffer__free(kernel->notices);
    count_bpf__destroy(kernel->bpf);
    free(kernel);
}

int kernel_attach_batch(struct kernel *kernel, const struct probe_list *list, pid_t pid)
{
    return uprobes_attach(kernel->uprobes, kernel->bpf->progs.on_batch, list, pid);
}

int kernel_attach_hits(struct kernel *kernel, const struct probe_list *list, pid_t pid)
{
    return uprobes_attach(kernel->uprobes, kernel->bpf->progs.on_hit, list, pid);
}

void kernel_detach(struct kernel *kernel, const struct binary *binary)
{
    uprobes_detach(kernel->uprobes, binary);
}

struct filter *kernel_filter(struct kernel *kernel)
{
    return &kernel->bpf->bss->filter;
}

uint64_t kernel_started(const struct kernel *kernel)
{
    return kernel->bpf->bss->started_ns;
}

void kernel_begin(struct kernel *kernel)
{
    uprobes_mention_forks(kernel->uprobes);
    kernel->bpf->bss->hits_enabled = 1;
}

void kernel_end(struct kernel *kernel)
{
    kernel->bpf->bss->hits_enabled = 0;
}

int kernel_notices_fd(const struct kernel *kernel)
{
    return ring_buffer__epoll_fd(kernel->notices);
}

static void deliver_notices(void *source)
{
    const struct kernel *kernel = source;

    ring_buffer__consume(kernel->notices);
}

int kernel_add_watch(struct kernel *kernel, const struct watch *watch)
{
    int err = bpf_map_update_elem(bpf_map__fd(kernel->bpf->maps.watches), &watch->pid, watch,
                                  BPF_NOEXIST);

    return err == -EEXIST ? 0 : err;
}

void kernel_delete_watch(struct kernel *kernel, pid_t pid)
{
    bpf_map_delete_elem(bpf_map__fd(kernel->bpf->maps.watches), &pid);
}

static bool get_watch(void *source, pid_t pid, struct watch *watch)
{
    const struct kernel *kernel = source;

    return bpf_map_lookup_elem(bpf_map__fd(kernel->bpf->maps.watches), &pid, watch) == 0;
}

pid_t kernel_take_unseen(struct kernel *kernel, uint64_t before_ns, struct process_key *kept)
{
    int map = bpf_map__fd(kernel->bpf->maps.unseen);
    struct process_key key;

    while (!bpf_map_get_next_key(map, kept, &key)) {
        uint32_t pid = (uint32_t)key.pid;
        uint64_t arrived_ns = 0;

        bpf_map_lookup_elem(bpf_map__fd(kernel->bpf->maps.arrivals), &pid, &arrived_ns);
        if (MAX(key.started_ns, arrived_ns) < before_ns && !bpf_map_delete_elem(map, &key))
            return (pid_t)pid;
        *kept = key;
    }
    return 0;
}

struct stored {
    int map;
    struct page_key key;
};

/* A page that is not stored is blank. */
static int read_stored(void *context, uint64_t address, uint32_t first_page, void *into,
                       size_t size)
{
    struct stored *stored = context;
    struct page_bytes page;
    int err;

    (void)address;
    for (size_t at = 0; at < size; at += sizeof(page)) {
        stored->key.number = first_page + (uint32_t)(at / sizeof(page));
        err = bpf_map_lookup_elem(stored->map, &stored->key, &page);
        if (err == -ENOENT)
            memset(&page, 0, sizeof(page));
        else if (err)
            return err;
        memcpy((char *)into + at, &page, MIN(size - at, sizeof(page)));
    }
    return 0;
}

static int read_snapshot(void *source, pid_t pid, uint64_t nonce, uint32_t parts,
                         struct snapshot **snapshot)
{
    const struct kernel *kernel = source;
    struct stored stored = {bpf_map__fd(kernel->bpf->maps.pages), {nonce, (__u32)pid, 0}};

    /* Any address will do but 0, which a segment has when it is unused. */
    return snapshot_read(&(struct block_source){read_stored, &stored, SNAPSHOT_PAGE}, parts,
                         snapshot);
}

static void delete_snapshot(void *source, pid_t pid, uint64_t nonce)
{
    struct kernel *kernel = source;
    int map = bpf_map__fd(kernel->bpf->maps.pages);
    struct page_key key = {nonce, (__u32)pid, 0};
    struct snapshot *listing;

    read_snapshot(kernel, pid, nonce, 0, &listing);
    bpf_map_delete_elem(map, &key);
    for (unsigned i = 0; listing && i < VMT_SEGMENTS; i++) {
        const struct vmt_segment *segment = &listing->header.segments[i];

        if (segment->part >= VMT_PARTS_LIMIT ||
            !(kernel->bpf->bss->wanted_parts >> segment->part & 1))
            continue;
        key.number = VMT_FIRST_PAGE(i);
        for (size_t at = 0; at < segment->size; at += SNAPSHOT_PAGE, key.number++)
            bpf_map_delete_elem(map, &key);
    }
    snapshot_free(listing);
}

void kernel_delete_orphans(struct kernel *kernel)
{
    int map = bpf_map__fd(kernel->bpf->maps.pages);
    struct page_key key, next;
    struct watch watch;

    for (int done = bpf_map_get_next_key(map, NULL, &next); !done;) {
        key = next;
        done = bpf_map_get_next_key(map, &key, &next);
        if (get_watch(kernel, (pid_t)key.pid, &watch) && watch.nonce == key.nonce)
            continue;
        /* It may have been retired only just now. */
        deliver_notices(kernel);
        bpf_map_delete_elem(map, &key);
    }
}

struct feed kernel_feed(struct kernel *kernel)
{
    return (struct feed){kernel, deliver_notices, get_watch, read_snapshot, delete_snapshot};
}

void kernel_copy_parts(struct kernel *kernel, uint32_t parts)
{
    kernel->bpf->bss->wanted_parts |= parts;
}

struct drops kernel_drops(const struct kernel *kernel)
{
    struct drops drops = kernel->bpf->bss->drops;

    drops.runs = loader_skipped_runs(kernel->bpf->obj);
    return drops;
}
