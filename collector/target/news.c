#include "target/news.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "attach/loader.h"
#include "base/memory.h"
#include "base/proc.h"

#include "news.skel.h"

#define HEAD_SIZE offsetof(struct news_record, names)
#define ASK_TRIES 50
#define ASK_PAUSE_US 1000

struct news {
    struct news_bpf *bpf;
    struct ring_buffer *records;
    news_visitor *visit;
    void *context;
    uint64_t lost;
};

/* Fills `path` from its end, since the file's own name comes first. */
const char *news_join_names(const char *names, size_t size, char path[NEWS_NAMES_SIZE + 1])
{
    char *start = path + NEWS_NAMES_SIZE;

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
    const struct news *news = context;
    const struct news_record *record = data;
    bool has_file = record->kind == NEWS_CODE || record->kind == NEWS_DATA;
    char path[NEWS_NAMES_SIZE + 1];

    if (news->visit)
        news->visit(record,
                    has_file ? news_join_names(record->names, size - HEAD_SIZE, path) : NULL,
                    news->context);
    return 0;
}

/* The tracepoint is no promise of the kernel's, so we take nothing for granted. */
static int try_mapping(struct news *news)
{
    int fd = open("/proc/self/exe", O_RDONLY | O_CLOEXEC), err;
    struct file_question answer;

    if (fd < 0)
        return -errno;
    err = news_ask(news, fd, &answer);
    if (!err && (!answer.is_mapped || answer.file.size != (uint64_t)lseek(fd, 0, SEEK_END)))
        err = -EOPNOTSUPP;
    close(fd);
    return err;
}

static int load(struct news *news, const struct target_options *options)
{
    struct news_bpf *bpf = news->bpf;
    int err;

    bpf_program__set_autoload(bpf->progs.on_move, options->cgroup != NULL);
    bpf_program__set_autoload(bpf->progs.on_thread_exit, target_is_pids_alone(options));
    bpf_program__set_autoload(bpf->progs.after_exec, target_is_pids_alone(options));
    err = news_bpf__load(bpf);
    if (!err)
        err = proc_pid_namespace(&bpf->bss->filter.pid_namespace);
    if (!err)
        err = news_bpf__attach(bpf);
    if (err)
        return err;
    news->records = ring_buffer__new(bpf_map__fd(bpf->maps.records), on_record, news, NULL);
    return news->records ? try_mapping(news) : -errno;
}

struct news *news_open(const struct target_options *options, news_visitor *visit, void *context)
{
    struct news *news = memory_alloc(1, sizeof(*news));

    *news = (struct news){.bpf = news_bpf__open(), .visit = visit, .context = context};
    if (news->bpf && !load(news, options))
        return news;
    news_close(news);
    return NULL;
}

void news_close(struct news *news)
{
    if (!news)
        return;
    ring_buffer__free(news->records);
    news_bpf__destroy(news->bpf);
    free(news);
}

struct filter *news_filter(struct news *news)
{
    return &news->bpf->bss->filter;
}

int news_fd(const struct news *news)
{
    return ring_buffer__epoll_fd(news->records);
}

bool news_read(struct news *news)
{
    uint64_t before = news->lost;

    ring_buffer__consume(news->records);
    news->lost = news->bpf->bss->dropped + loader_skipped_runs(news->bpf->obj);
    return news->lost == before;
}

static int ask_once(struct news *news, int fd, struct file_question *answer)
{
    volatile struct file_question *question = &news->bpf->bss->question;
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
int news_ask(struct news *news, int fd, struct file_question *answer)
{
    int err = ask_once(news, fd, answer);

    for (int i = 1; err == -EAGAIN && i < ASK_TRIES; i++) {
        usleep(ASK_PAUSE_US);
        err = ask_once(news, fd, answer);
    }
    return err;
}

bool news_forget(struct news *news, const struct load_key *key)
{
    return bpf_map_delete_elem(bpf_map__fd(news->bpf->maps.loads), key) == 0;
}

bool news_removed_cgroup(const struct news *news, uint64_t id, char name[CGROUP_NAME_SIZE])
{
    return bpf_map_lookup_elem(bpf_map__fd(news->bpf->maps.removed_cgroups), &id, name) == 0;
}
