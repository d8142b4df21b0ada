#include "sources/counts/spool/copies.h"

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

#define AMBIGUOUS                                                                                  \
    "a process could not be told from another, as after a bare clone or setns, so totals may be "  \
    "off"

/* One block of one process. */
struct block_copy {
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

struct copies {
    struct copies_plan plan;
    struct block_copy *all;
    struct block_copy *current;
    struct pending *pending;
};

struct copies *copies_new(const struct copies_plan *plan)
{
    struct copies *copies = memory_alloc(1, sizeof(*copies));

    copies->plan = *plan;
    return copies;
}

static void add_gap(const struct copies *copies, enum extent extent, enum problem_code code,
                    const char *why)
{
    copies->plan.gap(copies->plan.context, extent, code, why);
}

static struct block_copy *find(const struct copies *copies, pid_t pid, uint64_t nonce)
{
    struct page_key key;
    struct block_copy *block;

    memcpy(&key, &(struct page_key){nonce, (__u32)pid, 0}, sizeof(key)); /* hashed as bytes */
    HASH_FIND(hh, copies->all, &key, sizeof(key), block);
    return block;
}

static struct block_copy *find_current(const struct copies *copies, pid_t pid)
{
    struct block_copy *block;

    HASH_FIND(current, copies->current, &pid, sizeof(pid), block);
    return block;
}

static void drop_page(struct block_copy *block, struct post *page)
{
    HASH_DEL(block->pages, page); /* NOLINT(clang-analyzer-unix.Malloc) */
    free(page);
}

static void forget(struct copies *copies, struct block_copy *block)
{
    struct post *page = block->pages;

    HASH_CLEAR(hh, block->pages);
    for (struct post *next; page; page = next) {
        next = page->hh.next;
        free(page);
    }
    snapshot_free(block->copy);
    if (find_current(copies, (pid_t)block->key.pid) == block)
        HASH_DELETE(current, copies->current, block);
    HASH_DEL(copies->all, block); /* NOLINT(clang-analyzer-unix.Malloc) */
    free(block);
}

void copies_free(struct copies *copies)
{
    struct pending *pending, *next;

    if (!copies)
        return;
    while (copies->all)
        forget(copies, copies->all);
    DL_FOREACH_SAFE (copies->pending, pending, next)
        free(pending);
    free(copies);
}

/* `notice` gets the block's watch. */
static void notify(struct copies *copies, const struct block_copy *block, struct notice notice)
{
    struct pending *pending = memory_alloc(1, sizeof(*pending));

    notice.pid = block->key.pid;
    notice.watch = block->watch;
    pending->notice = notice;
    DL_APPEND(copies->pending, pending);
}

static void retire(struct copies *copies, struct block_copy *block, enum notice_kind kind)
{
    HASH_DELETE(current, copies->current, block);
    notify(copies, block, (struct notice){.kind = kind});
}

/* A process's new block retires its earlier one, as after an exec. */
static struct block_copy *admit(struct copies *copies, const struct vmt_spool_slot *label)
{
    struct block_copy *block = memory_alloc(1, sizeof(*block));
    struct block_copy *earlier = find_current(copies, (pid_t)label->pid);

    if (earlier)
        retire(copies, earlier, NOTICE_RETIRED);
    block->key = (struct page_key){label->nonce, label->pid, 0};
    block->watch = (struct watch){.pid = label->pid, .nonce = label->nonce};
    HASH_ADD(hh, copies->all, key, sizeof(block->key), block);
    HASH_ADD(current, copies->current, key.pid, sizeof(block->key.pid), block);
    return block;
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
static unsigned find_binary(struct copies *copies, pid_t pid, struct vmt_spool_notice *notice)
{
    struct binaries *binaries = copies->plan.binaries;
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
    add_gap(copies, LASTING, PROBLEM_LEFT_OUT, why);
    return 0;
}

static void keep_copy(struct block_copy *block, struct snapshot *copy)
{
    snapshot_free(block->copy);
    block->copy = copy;
}

/* What a whole flush has not posted is blank by now. */
static void take_notice(struct copies *copies, struct block_copy *block,
                        struct vmt_spool_notice *notice)
{
    struct watch *watch = &block->watch;
    struct post *page, *next;

    watch->address = notice->address;
    watch->ending = notice->why == VMT_FLUSH_FINAL ? ENDING_FLUSHED : ENDING_NONE;
    watch->whole = notice->whole && notice->pages == block->received;
    HASH_ITER (hh, block->pages, page, next) {
        if (watch->whole && page->label.serial != block->serial)
            drop_page(block, page);
    }
    if (block->is_unreadable || watch->ending != ENDING_NONE)
        keep_copy(block, NULL);
    block->serial++;
    block->received = 0;
    if (!block->announced)
        watch->binary = find_binary(copies, (pid_t)watch->pid, notice);
    if (!block->announced || notice->why == VMT_FLUSH_CHANGE)
        notify(
            copies, block,
            (struct notice){NOTICE_ANNOUNCED, .ancestor = notice->parent, .asked = notice->asked});
    block->announced = true;
}

/* Returns whether the post has been kept. */
static bool take_page(struct block_copy *block, struct post *post)
{
    struct post *old;

    block->watch.whole = 0;
    if (post->label.page >= PAGES_LIMIT)
        return false;
    HASH_FIND(hh, block->pages, &post->label.page, sizeof(post->label.page), old);
    if (old)
        drop_page(block, old);
    HASH_ADD(hh, block->pages, label.page, sizeof(post->label.page), post);
    block->received++;
    return true;
}

/* A child that no fork handler has renewed goes on with its parent's name and serial numbers. */
static bool take_post(struct copies *copies, struct post *post)
{
    const struct vmt_spool_slot *label = &post->label;
    struct block_copy *block = find(copies, (pid_t)label->pid, label->nonce);

    if (!block && !label->serial && (pid_t)label->pid > 0)
        block = admit(copies, label);
    if (!block || block != find_current(copies, (pid_t)label->pid) ||
        label->serial < block->serial) {
        add_gap(copies, PASSING, PROBLEM_LOST_COUNTS, AMBIGUOUS);
        return false;
    }
    if (label->serial > block->serial)
        block->received = 0;
    block->serial = label->serial;
    if (label->page != VMT_SPOOL_NOTICE)
        return take_page(block, post);
    take_notice(copies, block, &post->notice);
    return false;
}

static void collect(struct copies *copies)
{
    for (struct post *post = spool_take(copies->plan.spool), *next; post; post = next) {
        next = post->next;
        if (!take_post(copies, post))
            free(post);
    }
}

/* Nothing tells of a process's end. Once it is seen, all that the process posted is in the spool.
 */
static void collect_ends(struct copies *copies)
{
    struct block_copy *block, *next;

    for (block = copies->current; block; block = block->current.next) {
        block->gone = block->key.pid < VMT_SPOOL_FIRST_ALIAS && kill((pid_t)block->key.pid, 0) &&
                      errno == ESRCH;
    }
    collect(copies);
    HASH_ITER (current, copies->current, block, next) {
        if (block->gone)
            retire(copies, block, NOTICE_ENDED);
    }
}

static void deliver_notices(void *source)
{
    struct copies *copies = source;

    collect_ends(copies);
    while (copies->pending) {
        struct pending *pending = copies->pending;

        DL_DELETE(copies->pending, pending);
        copies->plan.notice(copies->plan.context, &pending->notice);
        free(pending);
    }
}

/* The ledger asks when it has just failed to read a process, which may have posted meanwhile. */
static bool get_watch(void *source, pid_t pid, struct watch *watch)
{
    const struct block_copy *block;

    collect(source);
    block = find_current(source, pid);
    if (block)
        *watch = block->watch;
    return block;
}

static int read_pages(void *context, uint64_t address, uint32_t number, void *into, size_t size)
{
    const struct block_copy *block = context;

    (void)address;
    memset(into, 0, size);
    for (size_t at = 0; at < size; at += VMT_PAGE, number++) {
        const struct post *page;

        HASH_FIND(hh, block->pages, &number, sizeof(number), page);
        if (page)
            memcpy((char *)into + at, page->page, MIN(size - at, VMT_PAGE));
    }
    return 0;
}

static int read_snapshot(void *source, pid_t pid, uint64_t nonce, uint32_t parts,
                         struct snapshot **snapshot)
{
    struct block_copy *block = find(source, pid, nonce);

    *snapshot = block ? block->copy : NULL;
    if (!block)
        return -ENOENT;
    block->copy = NULL;
    return *snapshot ? 0
                     : snapshot_read(&(struct block_source){read_pages, block, VMT_PAGE}, parts,
                                     snapshot);
}

static void delete_snapshot(void *source, pid_t pid, uint64_t nonce)
{
    struct block_copy *block = find(source, pid, nonce);

    if (block)
        forget(source, block);
}

struct feed copies_feed(struct copies *copies)
{
    return (struct feed){copies, deliver_notices, get_watch, read_snapshot, delete_snapshot};
}

static int read_memory(void *context, uint64_t address, uint32_t number, void *into, size_t size)
{
    const struct block_copy *block = context;

    (void)number;
    return proc_read_memory((pid_t)block->key.pid, address, into, size);
}

void copies_copy_blocks(struct copies *copies, uint32_t parts)
{
    for (struct block_copy *block = copies->current; block; block = block->current.next) {
        const struct block_source source = {read_memory, block, block->watch.address};
        struct snapshot *copy;

        if (!block->announced || block->watch.ending != ENDING_NONE)
            continue;
        block->is_unreadable = snapshot_read_live(&source, block->key.nonce, parts, &copy);
        if (!block->is_unreadable)
            keep_copy(block, copy);
    }
}

bool copies_await(const struct copies *copies, pid_t pid)
{
    const struct block_copy *block = find_current(copies, pid);

    return block && !watch_is_final(&block->watch);
}

bool copies_await_unreadable(const struct copies *copies)
{
    for (const struct block_copy *block = copies->current; block; block = block->current.next) {
        pid_t pid = (pid_t)block->key.pid;
        char byte;

        if (!watch_is_final(&block->watch) &&
            (block->key.pid >= VMT_SPOOL_FIRST_ALIAS ||
             (proc_read_memory(pid, block->watch.address, &byte, 1) && proc_is_running(pid))))
            return true;
    }
    return false;
}
