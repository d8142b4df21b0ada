/* The program at ma_write runs for the whole machine. It adds 0.3 to 0.4 us to the 3 that a pair of
 * mmap() and munmap() takes, and 0.8 if a target maps code (AMD EPYC, Linux 7.3). */
#include "target/monitor.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "attach/kernel_types.h"
#include "attach/loader.h"
#include "base/memory.h"
#include "base/proc.h"

#include "monitor.skel.h"

#define HEAD_SIZE offsetof(struct monitor_record, names)
#define ASK_TRIES 50
#define ASK_PAUSE_US 1000

struct monitor {
    struct monitor_bpf *bpf;
    struct ring_buffer *records;
    monitor_visitor *visit;
    void *context;
    uint64_t lost;
};

/* Fills `path` from its end, since the file's own name comes first. */
const char *monitor_join_names(const char *names, size_t size, char path[PATH_NAMES_SIZE + 1])
{
    char *start = path + PATH_NAMES_SIZE;

    *start = '\0';
    for (size_t at = 0, length; at < size; at += length + 1) {
        length = strnlen(names + at, size - at - 1);
        start = memcpy(start - length, names + at, length);
        *--start = '/';
    }
    return start;
}

static int on_record(void *context, void *data, size_t size)
{
    const struct monitor *monitor = context;
    const struct monitor_record *record = data;
    bool has_file = record->kind == MONITOR_CODE || record->kind == MONITOR_DATA;
    char path[PATH_NAMES_SIZE + 1];

    if (monitor->visit)
        monitor->visit(record,
                       has_file ? monitor_join_names(record->names, size - HEAD_SIZE, path) : NULL,
                       monitor->context);
    return 0;
}

/* The tracepoint is no promise of the kernel's, so we take nothing for granted. */
static int try_mapping(struct monitor *monitor)
{
    int fd = open("/proc/self/exe", O_RDONLY | O_CLOEXEC), err;
    struct file_question answer;

    if (fd < 0)
        return -errno;
    err = monitor_ask(monitor, fd, &answer);
    if (!err && (!answer.is_mapped || answer.file.size != (uint64_t)lseek(fd, 0, SEEK_END)))
        err = -EOPNOTSUPP;
    close(fd);
    return err;
}

static int load(struct monitor *monitor, const struct target_options *options)
{
    struct monitor_bpf *bpf = monitor->bpf;
    int err;

    bpf_program__set_autoload(bpf->progs.on_move, options->cgroup != NULL);
    bpf_program__set_autoload(bpf->progs.on_thread_exit, target_is_pids_alone(options));
    bpf_program__set_autoload(bpf->progs.after_exec, target_is_pids_alone(options));
    err = kernel_types_load(bpf->skeleton);
    if (!err)
        err = proc_pid_namespace(&bpf->bss->filter.pid_namespace);
    if (!err)
        err = monitor_bpf__attach(bpf);
    if (err)
        return err;
    monitor->records = ring_buffer__new(bpf_map__fd(bpf->maps.records), on_record, monitor, NULL);
    return monitor->records ? try_mapping(monitor) : -errno;
}

struct monitor *monitor_open(const struct target_options *options, monitor_visitor *visit,
                             void *context)
{
    struct monitor *monitor = memory_alloc(1, sizeof(*monitor));

    *monitor = (struct monitor){
        .bpf = monitor_bpf__open_opts(kernel_types_options()), .visit = visit, .context = context};
    if (monitor->bpf && !load(monitor, options))
        return monitor;
    monitor_close(monitor);
    return NULL;
}

void monitor_close(struct monitor *monitor)
{
    if (!monitor)
        return;
    ring_buffer__free(monitor->records);
    monitor_bpf__destroy(monitor->bpf);
    free(monitor);
}

struct filter *monitor_filter(struct monitor *monitor)
{
    return &monitor->bpf->bss->filter;
}

int monitor_fd(const struct monitor *monitor)
{
    return ring_buffer__epoll_fd(monitor->records);
}

bool monitor_read(struct monitor *monitor)
{
    uint64_t before = monitor->lost;

    ring_buffer__consume(monitor->records);
    monitor->lost = monitor->bpf->bss->dropped + loader_skipped_runs(monitor->bpf->obj);
    return monitor->lost == before;
}

static int ask_once(struct monitor *monitor, int fd, struct file_question *answer)
{
    volatile struct file_question *question = &monitor->bpf->bss->question;
    void *page;

    question->asker = (uint32_t)getpid();
    page = mmap(NULL, 1, PROT_READ, MAP_PRIVATE, fd, 0);
    *answer = *question;
    question->asker = 0;
    if (page == MAP_FAILED)
        return -errno;
    munmap(page, 1);
    return answer->asker ? -EAGAIN : 0;
}

/* The kernel skips our program on a CPU where it has preempted it. */
int monitor_ask(struct monitor *monitor, int fd, struct file_question *answer)
{
    int err = ask_once(monitor, fd, answer);

    for (int i = 1; err == -EAGAIN && i < ASK_TRIES; i++) {
        usleep(ASK_PAUSE_US);
        err = ask_once(monitor, fd, answer);
    }
    return err;
}

bool monitor_forget(struct monitor *monitor, const struct load_key *key)
{
    return bpf_map_delete_elem(bpf_map__fd(monitor->bpf->maps.loads), key) == 0;
}

bool monitor_removed_cgroup(const struct monitor *monitor, uint64_t id, char name[CGROUP_NAME_SIZE])
{
    return bpf_map_lookup_elem(bpf_map__fd(monitor->bpf->maps.removed_cgroups), &id, name) == 0;
}
