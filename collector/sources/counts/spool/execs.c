#include "sources/counts/spool/execs.h"

#include <errno.h>
#include <linux/perf_event.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/memory.h"

#define RING_BYTES (256U << 10) /* half of what a user may lock for each processor */

/* PERF_RECORD_MMAP2. Every record ends with its time. Those of an exec and of a fork begin like
 * this one, but a fork's has the parent in place of the thread. */
struct record {
    struct perf_event_header header;
    uint32_t pid, tid;
    uint64_t address, length, offset;
    uint32_t major, minor;
    uint64_t inode, generation;
    uint32_t protection, flags;
    char path[PATH_MAX + sizeof(uint64_t)];
};

/* An event that children inherit needs a ring for each processor. */
struct execs {
    size_t mapped; /* bytes of each */
    size_t count;
    struct perf_event_mmap_page *rings[];
};

/* The mapping keeps the event open. */
static bool add_ring(struct execs *execs, pid_t command, int cpu)
{
    struct perf_event_attr event = {
        .type = PERF_TYPE_SOFTWARE,
        .size = sizeof(event),
        .config = PERF_COUNT_SW_DUMMY,
        .sample_type = PERF_SAMPLE_TIME,
        .inherit = true,
        .exclude_kernel = true,
        .mmap = true,
        .mmap2 = true,
        .comm = true,
        .task = true,
        .sample_id_all = true,
        .use_clockid = true,
        .clockid = CLOCK_MONOTONIC,
    };
    int fd = (int)syscall(SYS_perf_event_open, &event, command, cpu, -1, PERF_FLAG_FD_CLOEXEC);
    void *ring;

    if (fd < 0)
        return errno == ENODEV; /* it is offline */
    ring = mmap(NULL, execs->mapped, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    close(fd);
    if (ring != MAP_FAILED)
        execs->rings[execs->count++] = ring;
    return ring != MAP_FAILED;
}

struct execs *execs_open(pid_t command)
{
    long cpus = sysconf(_SC_NPROCESSORS_CONF);
    struct execs *execs = memory_alloc(1, sizeof(*execs) + (size_t)cpus * sizeof(void *));

    execs->mapped = (size_t)getpagesize() + RING_BYTES;
    for (int cpu = 0; cpu < cpus; cpu++) {
        if (!add_ring(execs, command, cpu)) {
            execs_close(execs);
            return NULL;
        }
    }
    return execs;
}

void execs_close(struct execs *execs)
{
    for (size_t i = 0; execs && i < execs->count; i++)
        munmap(execs->rings[i], execs->mapped);
    free(execs);
}

static void copy_out(const struct perf_event_mmap_page *ring, size_t skip, void *into, size_t size)
{
    const char *data = (const char *)ring + ring->data_offset;
    size_t at = (ring->data_tail + skip) % RING_BYTES, first = MIN(size, RING_BYTES - at);

    memcpy(into, data + at, first);
    memcpy((char *)into + first, data, size - first);
}

/* The ring whose next record is the oldest, or NULL. */
static struct perf_event_mmap_page *find_oldest(const struct execs *execs)
{
    struct perf_event_mmap_page *found = NULL;
    uint64_t oldest = NEVER, time;

    for (size_t i = 0; i < execs->count; i++) {
        struct perf_event_mmap_page *ring = execs->rings[i];
        struct perf_event_header header;

        if (__atomic_load_n(&ring->data_head, __ATOMIC_ACQUIRE) == ring->data_tail)
            continue;
        copy_out(ring, 0, &header, sizeof(header));
        copy_out(ring, header.size - sizeof(time), &time, sizeof(time));
        if (time < oldest) {
            oldest = time;
            found = ring;
        }
    }
    return found;
}

/* Returns whether the ring has had room for all. */
static bool take(struct perf_event_mmap_page *ring, struct record *record)
{
    bool has_room;

    copy_out(ring, 0, &record->header, sizeof(record->header));
    copy_out(ring, 0, record, MIN(record->header.size, sizeof(*record)));
    has_room = __atomic_load_n(&ring->data_head, __ATOMIC_ACQUIRE) - ring->data_tail <
               RING_BYTES - sizeof(*record);
    __atomic_store_n(&ring->data_tail, ring->data_tail + record->header.size, __ATOMIC_RELEASE);
    return has_room;
}

/* Each process's code is told of here, as its large data is by BPF. */
static void note_mapping(struct missed *missed, const struct record *record)
{
    const struct monitor_record mapped = {
        .kind = MONITOR_DATA,
        .pid = record->pid,
        .exec = 1,
        .file = {{record->major, record->inode, record->minor, (uint32_t)record->generation},
                 .size = record->length},
    };

    missed_note_load(missed, &mapped, record->path);
}

bool execs_read(struct execs *execs, struct missed *missed)
{
    struct record record;
    bool whole = true;

    /* Whatever came before a record that one search has found is there for a second. */
    while (execs && find_oldest(execs)) {
        whole &= take(find_oldest(execs), &record);
        if (record.header.type == PERF_RECORD_MMAP2 && record.inode)
            note_mapping(missed, &record);
        if (record.header.type == PERF_RECORD_COMM &&
            record.header.misc & PERF_RECORD_MISC_COMM_EXEC)
            missed_note_exec(missed, (pid_t)record.pid);
        if (record.header.type == PERF_RECORD_FORK)
            missed_note_fork(missed, (pid_t)record.pid, (pid_t)record.tid);
    }
    return whole;
}
