#include "sources/counts/spool/spool.h"

#include <errno.h>
#include <limits.h>
#include <linux/futex.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>
#include <utlist.h>

#include "base/array.h"
#include "base/memory.h"
#include "base/message.h"
#include "sources/counts/spool/spool_file.h"

#define LOAD(variable) __atomic_load_n(&(variable), __ATOMIC_ACQUIRE)
#define STORE(variable, value) __atomic_store_n(&(variable), value, __ATOMIC_RELEASE)

#define BACKLOG_LIMIT ((1U << 30) / sizeof(struct post)) /* past it, processes have to wait */

struct spool {
    struct spool_file file;
    struct vmt_spool *shared;
    int ready;             /* an eventfd */
    uint32_t lost, nested; /* as already reported */

    pthread_t thread;
    bool has_thread;
    bool closing;

    pthread_mutex_t mutex; /* for emptying slots, and for these two */
    struct post *backlog;
    size_t backlog_count;
};

struct found {
    uint64_t order;
    unsigned slot;
};

static int compare_found(const void *a, const void *b)
{
    return COMPARE(((const struct found *)a)->order, ((const struct found *)b)->order);
}

/* A process posts one slot before it numbers the next. So whatever came before a slot that was
 * numbered before we began to look is there to be found too. */
static size_t find_posted(const struct vmt_spool *shared, struct found found[VMT_SPOOL_SLOTS])
{
    uint64_t posted = LOAD(shared->posted);
    size_t count = 0;

    for (unsigned slot = 0; slot < VMT_SPOOL_SLOTS; slot++) {
        if (LOAD(shared->slots[slot].state) == VMT_SLOT_POSTED &&
            shared->slots[slot].order < posted)
            found[count++] = (struct found){shared->slots[slot].order, slot};
    }
    qsort(found, count, sizeof(*found), compare_found);
    return count;
}

/* It needs the mutex. Returns whether any slot was emptied. */
static bool empty_slots(struct spool *spool)
{
    struct vmt_spool *shared = spool->shared;
    struct found found[VMT_SPOOL_SLOTS];
    size_t count = find_posted(shared, found), taken = 0;
    struct post *post;

    /* Not memory_alloc(), as this runs in a thread too. A slot can wait. */
    for (; taken < count && (post = malloc(sizeof(*post))); taken++) {
        post->label = shared->slots[found[taken].slot];
        memcpy(post->page, shared->pages[found[taken].slot], sizeof(post->page));
        STORE(shared->slots[found[taken].slot].state, VMT_SLOT_FREE);
        DL_APPEND(spool->backlog, post);
    }
    if (!taken)
        return false;
    spool->backlog_count += taken;
    STORE(shared->progress, shared->progress + 1 ?: 1);
    syscall(SYS_futex, &shared->progress, FUTEX_WAKE, INT_MAX);
    return true;
}

/* However this thread ends, even by SIGKILL, the kernel then marks the word. */
static void stand_for_collector(uint32_t *word)
{
    static __thread struct robust_list_head head;
    static __thread struct robust_list entry;

    entry.next = &head.list;
    head = (struct robust_list_head){{&entry}, (long)((uintptr_t)word - (uintptr_t)&entry), NULL};
    STORE(*word, (uint32_t)gettid());
    syscall(SYS_set_robust_list, &head, sizeof(head));
}

static void *keep_emptying(void *context)
{
    struct spool *spool = context;
    struct vmt_spool *shared = spool->shared;

    stand_for_collector(&shared->collector);
    for (uint32_t bell; bell = LOAD(shared->wakeups), !LOAD(spool->closing);) {
        pthread_mutex_lock(&spool->mutex);
        if (spool->backlog_count < BACKLOG_LIMIT && empty_slots(spool))
            eventfd_write(spool->ready, 1);
        pthread_mutex_unlock(&spool->mutex);
        syscall(SYS_futex, &shared->wakeups, FUTEX_WAIT, bell, NULL);
    }
    return NULL;
}

static int start_thread(struct spool *spool)
{
    sigset_t all, before;
    int err;

    spool->ready = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (spool->ready < 0)
        return -errno;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before);
    err = -pthread_create(&spool->thread, NULL, keep_emptying, spool);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    spool->has_thread = !err;
    return err;
}

static void describe(struct vmt_spool *shared, const struct strings *wants, uint32_t parts)
{
    struct stat namespace = {0};

    stat("/proc/self/ns/pid", &namespace);
    shared->magic = VMT_BLOCK_MAGIC;
    shared->version = VMT_SPOOL_VERSION;
    shared->parts = parts;
    shared->pid_namespace = namespace.st_ino;
    shared->progress = 1;
    for (size_t i = 0; i < wants->count && i < VMT_WANTS_LIMIT; i++)
        snprintf(shared->wants[i].name, sizeof(shared->wants[i].name), "%s", wants->items[i]);
}

int spool_open(const struct strings *wants, uint32_t parts, pid_t command, struct spool **opened)
{
    struct spool *spool = memory_alloc(1, sizeof(*spool));
    int err;

    *opened = spool;
    *spool = (struct spool){.ready = -1, .mutex = PTHREAD_MUTEX_INITIALIZER};
    err = spool_file_make(&spool->file);
    if (err)
        return err;
    spool->shared = spool->file.shared;
    describe(spool->shared, wants, parts);
    err = start_thread(spool);
    if (err)
        return message_error(err, "cannot start a thread: %s", strerror(-err));
    return spool_file_mark(&spool->file, command);
}

void spool_close(struct spool *spool)
{
    struct post *post, *next;

    if (!spool)
        return;
    if (spool->has_thread) {
        STORE(spool->closing, true);
        __atomic_add_fetch(&spool->shared->wakeups, 1, __ATOMIC_SEQ_CST);
        syscall(SYS_futex, &spool->shared->wakeups, FUTEX_WAKE, INT_MAX);
        pthread_join(spool->thread, NULL);
        STORE(spool->shared->collector, FUTEX_OWNER_DIED);
    }
    DL_FOREACH_SAFE (spool->backlog, post, next)
        free(post);
    if (spool->ready >= 0)
        close(spool->ready);
    spool_file_remove(&spool->file);
    free(spool);
}

bool spool_has_marked(const struct spool *spool, pid_t pid)
{
    return spool_file_has_marked(&spool->file, pid);
}

int spool_fd(const struct spool *spool)
{
    return spool->ready;
}

struct post *spool_take(struct spool *spool)
{
    struct post *taken;
    eventfd_t wakes;

    pthread_mutex_lock(&spool->mutex);
    eventfd_read(spool->ready, &wakes);
    empty_slots(spool);
    taken = spool->backlog;
    spool->backlog = NULL;
    spool->backlog_count = 0;
    pthread_mutex_unlock(&spool->mutex);
    return taken;
}

static bool has_changed(uint32_t *reported, uint32_t now)
{
    bool changed = *reported != now;

    *reported = now;
    return changed;
}

void spool_report(struct spool *spool, gap_visitor *gap, void *context)
{
    if (has_changed(&spool->lost, LOAD(spool->shared->lost)))
        gap(context, PASSING, PROBLEM_MISSED_END,
            "some processes could not hand over their counts, so totals may be short: vmtally "
            "was stopped or starved, or a signal handler forked at the wrong moment");
    if (has_changed(&spool->nested, LOAD(spool->shared->nested)))
        gap(context, LASTING, PROBLEM_LEFT_OUT,
            "the command ran another vmtally without BPF, whose own command is left out");
    if (!spool_file_is_there(&spool->file))
        gap(context, LASTING, PROBLEM_LEFT_OUT,
            "vmtally's spool file was removed, so the interpreters that started afterwards are "
            "left out");
}
