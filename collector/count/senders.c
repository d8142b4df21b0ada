#include "count/senders.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>
#include <utlist.h>

#include <vmtally/protocol.h>

#include "base/array.h"
#include "base/memory.h"

#define PAGES_LIMIT (VMT_REFERENCE(VMT_SEGMENTS, 0) / VMT_PAGE)

#define STRANGER                                                                                   \
    "a process could not be told from another, as after a bare clone or setns, so totals may be "  \
    "off"

/* One block of one process. */
struct sender {
    struct page_key key;
    struct watch watch;
    struct post *pages;    /* by number */
    struct snapshot *copy; /* read from the process itself, and so as a rule newer */
    bool is_unreadable;    /* at the last try */
    uint32_t serial;       /* of the flush that is coming in, or else of the next */
    uint32_t received;     /* pages of that flush */
    bool announced;
    bool gone;              /* its process was, before the spool was last emptied */
    UT_hash_handle hh;      /* by key, until the ledger deletes it */
    UT_hash_handle current; /* by PID, until it is retired */
};

struct pending {
    struct notice notice;
    struct pending *prev, *next;
};

struct senders {
    struct senders_plan plan;
    struct sender *all;
    struct sender *current;
    struct pending *pending;
};

struct senders *senders_new(const struct senders_plan *plan)
{
    struct senders *senders = memory_alloc(1, sizeof(*senders));

    senders->plan = *plan;
    return senders;
}

static void add_gap(const struct senders *senders, enum extent extent, enum problem_code code,
                    const char *why)
{
    senders->plan.gap(senders->plan.context, extent, code, why);
}

static struct sender *find(const struct senders *senders, pid_t pid, uint64_t nonce)
{
    struct page_key key;
    struct sender *sender;

    memcpy(&key, &(struct page_key){nonce, (__u32)pid, 0}, sizeof(key)); /* hashed as bytes */
    HASH_FIND(hh, senders->all, &key, sizeof(key), sender);
    return sender;
}

static struct sender *find_current(const struct senders *senders, pid_t pid)
{
    struct sender *sender;

    HASH_FIND(current, senders->current, &pid, sizeof(pid), sender);
    return sender;
}

static void drop_page(struct sender *sender, struct post *page)
{
    HASH_DEL(sender->pages, page); /* NOLINT(clang-analyzer-unix.Malloc) */
    free(page);
}

static void forget(struct senders *senders, struct sender *sender)
{
    struct post *page = sender->pages;

    HASH_CLEAR(hh, sender->pages);
    for (struct post *next; page; page = next) {
        next = page->hh.next;
        free(page);
    }
    snapshot_free(sender->copy);
    if (find_current(senders, (pid_t)sender->key.pid) == sender)
        HASH_DELETE(current, senders->current, sender);
    HASH_DEL(senders->all, sender); /* NOLINT(clang-analyzer-unix.Malloc) */
    free(sender);
}

void senders_free(struct senders *senders)
{
    struct pending *pending, *next;

    if (!senders)
        return;
    while (senders->all)
        forget(senders, senders->all);
    DL_FOREACH_SAFE (senders->pending, pending, next)
        free(pending);
    free(senders);
}

/* `notice` gets the sender's watch. */
static void notify(struct senders *senders, const struct sender *sender, struct notice notice)
{
    struct pending *pending = memory_alloc(1, sizeof(*pending));

    notice.pid = sender->key.pid;
    notice.watch = sender->watch;
    pending->notice = notice;
    DL_APPEND(senders->pending, pending);
}

static void retire(struct senders *senders, struct sender *sender, enum notice_kind kind)
{
    HASH_DELETE(current, senders->current, sender);
    notify(senders, sender, (struct notice){.kind = kind});
}

/* A process's new block retires its earlier one, as after an exec. */
static struct sender *admit(struct senders *senders, const struct vmt_spool_slot *label)
{
    struct sender *sender = memory_alloc(1, sizeof(*sender));
    struct sender *earlier = find_current(senders, (pid_t)label->pid);

    if (earlier)
        retire(senders, earlier, NOTICE_RETIRED);
    sender->key = (struct page_key){label->nonce, label->pid, 0};
    sender->watch = (struct watch){.pid = label->pid, .nonce = label->nonce};
    HASH_ADD(hh, senders->all, key, sizeof(sender->key), sender);
    HASH_ADD(current, senders->current, key.pid, sizeof(sender->key.pid), sender);
    return sender;
}

static bool is_file_of(int fd, const struct vmt_spool_notice *notice)
{
    struct stat status;

    return !fstat(fd, &status) && status.st_ino == notice->inode &&
           status.st_mtime == notice->modified;
}

/* The process may have ended, or may have a root folder of its own. */
static int open_binary(pid_t pid, const struct vmt_spool_notice *notice)
{
    const pid_t viewers[] = {getpid(), pid};
    char rooted[sizeof(notice->path) + 32];

    for (size_t i = 0; i < ARRAY_LENGTH(viewers); i++) {
        int fd;

        snprintf(rooted, sizeof(rooted), "/proc/%d/root%s", viewers[i], notice->path);
        fd = open(rooted, O_PATH | O_CLOEXEC);
        if (fd >= 0 && is_file_of(fd, notice))
            return fd;
        if (fd >= 0)
            close(fd);
    }
    return -1;
}

/* Its number, or 0 after a gap. */
static unsigned find_binary(struct senders *senders, pid_t pid, struct vmt_spool_notice *notice)
{
    struct binaries *binaries = senders->plan.binaries;
    char why[sizeof(notice->path) + 256];
    const struct binary *binary;
    int fd, err;

    for (unsigned number = 1; number <= binaries_count(binaries); number++) {
        if (is_file_of(binaries_get(binaries, number)->fd, notice))
            return number;
    }
    notice->path[sizeof(notice->path) - 1] = '\0';
    fd = open_binary(pid, notice);
    err = fd < 0 ? -ESTALE : binaries_of_file(binaries, fd, notice->path, &binary);
    if (!err)
        return binary->number;
    snprintf(why, sizeof(why), "%s is left out: it %s", notice->path,
             fd < 0 ? "was deleted or replaced before vmtally could read it; name it with --python"
                    : binary_strerror(err));
    add_gap(senders, LASTING, PROBLEM_LEFT_OUT, why);
    return 0;
}

static void keep_copy(struct sender *sender, struct snapshot *copy)
{
    snapshot_free(sender->copy);
    sender->copy = copy;
}

/* What a whole flush has not posted is blank by now. */
static void take_notice(struct senders *senders, struct sender *sender,
                        struct vmt_spool_notice *notice)
{
    struct watch *watch = &sender->watch;
    struct post *page, *next;

    watch->address = notice->address;
    watch->ending = notice->why == VMT_FLUSH_FINAL ? ENDING_FLUSHED : ENDING_NONE;
    watch->whole = notice->whole && notice->pages == sender->received;
    HASH_ITER (hh, sender->pages, page, next) {
        if (watch->whole && page->label.serial != sender->serial)
            drop_page(sender, page);
    }
    if (sender->is_unreadable || watch->ending != ENDING_NONE)
        keep_copy(sender, NULL);
    sender->serial++;
    sender->received = 0;
    if (!sender->announced)
        watch->binary = find_binary(senders, (pid_t)watch->pid, notice);
    if (!sender->announced || notice->why == VMT_FLUSH_CHANGE)
        notify(
            senders, sender,
            (struct notice){NOTICE_ANNOUNCED, .ancestor = notice->parent, .asked = notice->asked});
    sender->announced = true;
}

/* Returns whether the post has been kept. */
static bool take_page(struct sender *sender, struct post *post)
{
    struct post *old;

    sender->watch.whole = 0;
    if (post->label.page >= PAGES_LIMIT)
        return false;
    HASH_FIND(hh, sender->pages, &post->label.page, sizeof(post->label.page), old);
    if (old)
        drop_page(sender, old);
    HASH_ADD(hh, sender->pages, label.page, sizeof(post->label.page), post);
    sender->received++;
    return true;
}

/* A child that no fork handler has renewed goes on with its parent's name and serial numbers. */
static bool take_post(struct senders *senders, struct post *post)
{
    const struct vmt_spool_slot *label = &post->label;
    struct sender *sender = find(senders, (pid_t)label->pid, label->nonce);

    if (!sender && !label->serial && (pid_t)label->pid > 0)
        sender = admit(senders, label);
    if (!sender || sender != find_current(senders, (pid_t)label->pid) ||
        label->serial < sender->serial) {
        add_gap(senders, PASSING, PROBLEM_LOST_COUNTS, STRANGER);
        return false;
    }
    if (label->serial > sender->serial)
        sender->received = 0;
    sender->serial = label->serial;
    if (label->page != VMT_SPOOL_NOTICE)
        return take_page(sender, post);
    take_notice(senders, sender, &post->notice);
    return false;
}

static void collect(struct senders *senders)
{
    for (struct post *post = spool_take(senders->plan.spool), *next; post; post = next) {
        next = post->next;
        if (!take_post(senders, post))
            free(post);
    }
}

/* Nothing tells of a process's end. Once it is seen, all that the process posted is in the spool.
 */
static void collect_ends(struct senders *senders)
{
    struct sender *sender, *next;

    for (sender = senders->current; sender; sender = sender->current.next) {
        sender->gone = sender->key.pid < VMT_SPOOL_FIRST_ALIAS && kill((pid_t)sender->key.pid, 0) &&
                       errno == ESRCH;
    }
    collect(senders);
    HASH_ITER (current, senders->current, sender, next) {
        if (sender->gone)
            retire(senders, sender, NOTICE_ENDED);
    }
}

static void deliver_notices(void *source)
{
    struct senders *senders = source;

    collect_ends(senders);
    while (senders->pending) {
        struct pending *pending = senders->pending;

        DL_DELETE(senders->pending, pending);
        senders->plan.notice(senders->plan.context, &pending->notice);
        free(pending);
    }
}

/* The ledger asks when it has just failed to read a process, which may have posted meanwhile. */
static bool get_watch(void *source, pid_t pid, struct watch *watch)
{
    const struct sender *sender;

    collect(source);
    sender = find_current(source, pid);
    if (sender)
        *watch = sender->watch;
    return sender;
}

static int read_pages(void *context, uint64_t address, uint32_t number, void *into, size_t size)
{
    const struct sender *sender = context;

    (void)address;
    memset(into, 0, size);
    for (size_t at = 0; at < size; at += VMT_PAGE, number++) {
        const struct post *page;

        HASH_FIND(hh, sender->pages, &number, sizeof(number), page);
        if (page)
            memcpy((char *)into + at, page->page, MIN(size - at, VMT_PAGE));
    }
    return 0;
}

static int read_snapshot(void *source, pid_t pid, uint64_t nonce, uint32_t parts,
                         struct snapshot **snapshot)
{
    struct sender *sender = find(source, pid, nonce);

    *snapshot = sender ? sender->copy : NULL;
    if (!sender)
        return -ENOENT;
    sender->copy = NULL;
    return *snapshot ? 0
                     : snapshot_read(&(struct block_source){read_pages, sender, VMT_PAGE}, parts,
                                     snapshot);
}

static void delete_snapshot(void *source, pid_t pid, uint64_t nonce)
{
    struct sender *sender = find(source, pid, nonce);

    if (sender)
        forget(source, sender);
}

struct feed senders_feed(struct senders *senders)
{
    return (struct feed){senders, deliver_notices, get_watch, read_snapshot, delete_snapshot};
}

static int read_memory(void *context, uint64_t address, uint32_t number, void *into, size_t size)
{
    const struct sender *sender = context;

    (void)number;
    return proc_read_memory((pid_t)sender->key.pid, address, into, size);
}

void senders_copy_blocks(struct senders *senders, uint32_t parts)
{
    for (struct sender *sender = senders->current; sender; sender = sender->current.next) {
        const struct block_source source = {read_memory, sender, sender->watch.address};
        struct snapshot *copy;

        if (!sender->announced || sender->watch.ending != ENDING_NONE)
            continue;
        sender->is_unreadable = snapshot_read_live(&source, sender->key.nonce, parts, &copy);
        if (!sender->is_unreadable)
            keep_copy(sender, copy);
    }
}

bool senders_await(const struct senders *senders, pid_t pid)
{
    const struct sender *sender = find_current(senders, pid);

    return sender && !watch_is_final(&sender->watch);
}

bool senders_await_unreadable(const struct senders *senders)
{
    for (const struct sender *sender = senders->current; sender; sender = sender->current.next) {
        pid_t pid = (pid_t)sender->key.pid;
        char byte;

        if (!watch_is_final(&sender->watch) &&
            (sender->key.pid >= VMT_SPOOL_FIRST_ALIAS ||
             (proc_read_memory(pid, sender->watch.address, &byte, 1) && proc_is_running(pid))))
            return true;
    }
    return false;
}
