#include "target/loads.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <linux/perf_event.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"

#define PAGES_PER_CPU 32
#define SETTLED_FILES 251
#define SETTLED_FOR SECOND /* not for good: a file can be rewritten in place */

struct file_id {
    uint32_t major, minor;
    uint64_t inode, generation;
};

/* Every exec loads the same few libraries. */
struct settled {
    struct file_id file;
    uint64_t until;
};

struct loads {
    struct perf_buffer *buffer;
    int map;
    load_visitor *visit;
    void *context;
    bool lost;
    struct settled settled[SETTLED_FILES];
};

/* PERF_RECORD_MMAP2, which linux/perf_event.h describes but does not declare. */
struct mmap_record {
    struct perf_event_header header;
    uint32_t pid, tid;
    uint64_t start, size, offset;
    struct file_id file;
    uint32_t protection, flags;
    char path[];
};

static void visit_load(struct loads *loads, const struct mmap_record *record)
{
    struct settled *settled = &loads->settled[record->file.inode % SETTLED_FILES];
    const struct mapping mapping = {record->start, record->start + record->size, record->offset,
                                    record->file.inode, record->path};
    uint64_t now = clock_now();

    if (now < settled->until && memcmp(&settled->file, &record->file, sizeof(record->file)) == 0)
        return;
    if (loads->visit((pid_t)record->pid, &mapping, loads->context))
        *settled = (struct settled){record->file, now + SETTLED_FOR};
}

static enum bpf_perf_event_ret on_record(void *context, int cpu, struct perf_event_header *header)
{
    const struct mmap_record *record = (const struct mmap_record *)header;
    struct loads *loads = context;

    (void)cpu;
    if (header->type == PERF_RECORD_LOST)
        loads->lost = true;
    /* A process outside our PID namespace has the PID 0. */
    if (header->type == PERF_RECORD_MMAP2 && record->pid && record->file.inode)
        visit_load(loads, record);
    return LIBBPF_PERF_EVENT_CONT;
}

struct loads *loads_open(load_visitor *visit, void *context)
{
    struct perf_event_attr event = {
        .size = sizeof(event),
        .type = PERF_TYPE_SOFTWARE,
        .config = PERF_COUNT_SW_DUMMY,
        .mmap = 1,
        .mmap2 = 1,
        .watermark = 1,
        .wakeup_watermark = 1,
    };
    struct loads *loads = calloc(1, sizeof(*loads));

    if (!loads)
        return NULL;
    loads->visit = visit;
    loads->context = context;
    /* No program writes to it, but libbpf keeps its ring of each CPU in one. */
    loads->map = bpf_map_create(BPF_MAP_TYPE_PERF_EVENT_ARRAY, "loads", sizeof(int), sizeof(int),
                                (uint32_t)libbpf_num_possible_cpus(), NULL);
    if (loads->map >= 0)
        loads->buffer =
            perf_buffer__new_raw(loads->map, PAGES_PER_CPU, &event, on_record, loads, NULL);
    if (loads->buffer)
        return loads;
    loads_close(loads);
    return NULL;
}

void loads_close(struct loads *loads)
{
    if (!loads)
        return;
    perf_buffer__free(loads->buffer);
    if (loads->map >= 0)
        close(loads->map);
    free(loads);
}

int loads_fd(const struct loads *loads)
{
    return perf_buffer__epoll_fd(loads->buffer);
}

void loads_unsettle(struct loads *loads)
{
    memset(loads->settled, 0, sizeof(loads->settled));
}

bool loads_read(struct loads *loads)
{
    loads->lost = false;
    perf_buffer__consume(loads->buffer);
    return !loads->lost;
}
