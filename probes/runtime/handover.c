#include "runtime/handover.h"

#include <errno.h>
#include <linux/futex.h>
#include <pthread.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include <vmtally/layout.h>

#include "runtime/block.h"
#include "runtime/probes.h"
#include "runtime/spool.h"

#define PAGES_AT_A_TIME 256 /* of any flush but a last one, which must be whole */
#define PAGES_IN_SEGMENT (VMT_SEGMENT_LIMIT / VMT_PAGE)
#define LOCK_PAUSE_NS 1000000

static struct {
    bool on;
    uint32_t parts;
    struct vmt_wants wants;
    pthread_t owner; /* the thread that is handing over, or 0 */

    /* The rest is the owner's. These are static because a thread's stack can be small. */
    uint64_t nonce;
    uint32_t serial;
    uint32_t position; /* the segment and page at which the next flush goes on */
    bool ended;        /* the latest flush was a last one */
    union {
        struct vmt_block header;
        char page[VMT_PAGE];
    } copy;
    struct vmt_spool_notice notice;
} process;

/* The kernel adds to the same numbers, so a tracer can come and go meanwhile. */
static void add_to_semaphores(int amount)
{
    for (unsigned want = 0; want < VMT_WANT_COUNT; want++) {
        if (vmt_wants_has(&process.wants, want))
            __atomic_add_fetch(&vmt_semaphores[VMT_SEMAPHORE_WANTS + want], amount,
                               __ATOMIC_RELAXED);
    }
    __atomic_add_fetch(&vmt_semaphores[VMT_SEMAPHORE_FLUSH], amount, __ATOMIC_RELAXED);
}

static void renew_in_child(void)
{
    int saved_errno = errno;
    bool interrupted = process.owner == pthread_self();

    vmt_spool_after_fork(interrupted);
    if (!interrupted)
        process.owner = 0;
    errno = saved_errno;
}

__attribute__((constructor)) static void begin(void)
{
    int saved_errno = errno;
    const struct vmt_spool *spool = vmt_spool_open();

    for (unsigned i = 0; spool && i < VMT_WANTS_LIMIT && spool->wants[i].name[0]; i++) {
        char name[sizeof(spool->wants[i].name) + 1] = "";

        memcpy(name, spool->wants[i].name, sizeof(name) - 1);
        vmt_wants_add(&process.wants, vmt_layout_want(&vmt_builtin_layout, name));
    }
    if (spool && pthread_atfork(NULL, NULL, renew_in_child)) {
        vmt_spool_note_loss();
    } else if (spool) {
        process.parts = spool->parts;
        process.on = true;
        add_to_semaphores(1);
    }
    errno = saved_errno;
}

/* Most of a pair table is never used. */
static bool is_blank(const char *page)
{
    return !page[0] && memcmp(page, page + 1, VMT_PAGE - 1) == 0;
}

/* The page at the position, after moving that on to the next that there is; NULL at the end. */
static const char *next_page(void)
{
    const struct vmt_block *header = &process.copy.header;
    uint32_t parts = process.parts & ~header->inherited_parts;

    for (uint32_t number; (number = process.position / PAGES_IN_SEGMENT) < VMT_SEGMENTS;) {
        const struct vmt_segment *segment = &header->segments[number];
        uint32_t offset = process.position % PAGES_IN_SEGMENT * VMT_PAGE;

        if (segment->address && parts >> segment->part & 1 && offset < segment->size)
            return (const char *)(uintptr_t)segment->address + offset;
        process.position = (number + 1) * PAGES_IN_SEGMENT;
    }
    return NULL;
}

/* The header goes first, so that it lists all that follows. */
static bool post_pages(struct vmt_spool_slot label, uint32_t limit, bool wait)
{
    const char *page;

    if (!vmt_spool_post(label, process.copy.page, wait))
        return false;
    process.notice.pages = 1;
    for (; limit && (page = next_page()); limit--, process.position++) {
        label.page = VMT_FIRST_PAGE(0) + process.position;
        if (is_blank(page))
            continue;
        if (!vmt_spool_post(label, page, wait))
            return false;
        process.notice.pages++;
    }
    return true;
}

/* A periodic flush matters only if the process is killed, so it never waits. */
static void post_block(const struct vmt_block *block, enum vmt_flush why)
{
    const struct vmt_block *header = &process.copy.header;
    struct vmt_spool_notice *notice = &process.notice;
    struct vmt_spool_slot label;
    bool wait, posted;

    process.copy.header = *block;
    if (header->nonce != process.nonce) {
        process.nonce = header->nonce;
        process.serial = 0;
        why = why == VMT_FLUSH_PERIODIC ? VMT_FLUSH_CHANGE : why;
    }
    wait = why != VMT_FLUSH_PERIODIC;
    process.ended = why == VMT_FLUSH_FINAL;
    if (wait || !next_page())
        process.position = 0;
    label = (struct vmt_spool_slot){.nonce = process.nonce, .serial = process.serial++};
    posted = post_pages(label, process.ended ? UINT32_MAX : PAGES_AT_A_TIME, wait);
    notice->why = why;
    notice->whole =
        process.ended && header->switches == block->switches && header->moves == block->moves;
    notice->address = (uintptr_t)block;
    notice->asked = header->asked;
    if (!(posted && vmt_spool_notify(label, notice, wait)) && wait)
        vmt_spool_note_loss();
}

/* After a last flush, another thread may be closing the block, unless an exec has failed. */
static void flush_locked(enum vmt_flush why)
{
    const struct vmt_block *block = vmt_block;
    uint64_t nonce = block ? block->nonce : 0;
    bool is_over = process.ended && nonce == process.nonce && why != VMT_FLUSH_CHANGE;

    if (process.on && nonce && !is_over && vmt_spool_is_read())
        post_block(block, why);
    if (process.on && !vmt_spool_is_read()) {
        __atomic_store_n(&process.on, false, __ATOMIC_RELAXED);
        add_to_semaphores(-1);
        vmt_spool_close();
    }
}

static bool try_lock(void)
{
    pthread_t nobody = 0;

    return __atomic_compare_exchange_n(&process.owner, &nobody, pthread_self(), false,
                                       __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST);
}

void vmt_hand_over(enum vmt_flush why)
{
    int saved_errno = errno;

    vmt_fire_flush(vmt_block, why);
    /* exit() can come from a signal handler that has interrupted us. */
    if (!__atomic_load_n(&process.on, __ATOMIC_RELAXED) ||
        __atomic_load_n(&process.owner, __ATOMIC_RELAXED) == pthread_self())
        return;
    while (!try_lock())
        syscall(SYS_futex, &(uint32_t){0}, FUTEX_WAIT_PRIVATE, 0,
                &(struct timespec){.tv_nsec = LOCK_PAUSE_NS});
    flush_locked(why);
    __atomic_store_n(&process.owner, 0, __ATOMIC_SEQ_CST);
    errno = saved_errno;
}
