#include "runtime/regions.h"

#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include <vmtally/catalogue.h>

#include "runtime/block.h"

/* An open region is in one list: a thread's in its interpreter's, and a task's in its object's, so
 * that no search is longer for there being many tasks. */
struct vmt_region {
    struct vmt_region *next;
    struct vmt_region **link;          /* what points here in that list; NULL once closed */
    struct vmt_region *entered_before; /* a thread's: with the same object */
    struct vmt_region *outer;          /* a task's: the one that it was entered in */
    const struct vmt_entries *owner;   /* a task's */
    uint64_t thread;
    uint64_t newest_thread; /* when it was entered */
    uint64_t serial;
    uint64_t cpu_ns;
    uint64_t nonce; /* of the block for which `cpu_ns` was measured */
    unsigned references;
    unsigned timed_threads;
    bool shared;
    char name[];
};

/* The thread of a nameless region that stays open, and marks the start of the first shared one. */
#define NO_THREAD UINT64_MAX

/* From the environment that the process started with. */
static char prefix[64];
static char first_region[sizeof(prefix) + VMT_REGION_NAME_SIZE];

__attribute__((constructor)) static void read_environment(void)
{
    const char *start = getenv("VMTALLY_REGION_PREFIX"), *name = getenv("VMTALLY_REGION");

    snprintf(prefix, sizeof(prefix), "%s", start ? start : "");
    if (name && *name)
        snprintf(first_region, sizeof(first_region), "%s%s", prefix, name);
}

struct vmt_region *vmt_region_hold(struct vmt_region *region)
{
    if (region)
        __atomic_add_fetch(&region->references, 1, __ATOMIC_RELAXED);
    return region;
}

void vmt_region_release(struct vmt_region *region)
{
    while (region && __atomic_sub_fetch(&region->references, 1, __ATOMIC_ACQ_REL) == 0) {
        struct vmt_region *outer = region->outer;

        free(region);
        region = outer;
    }
}

static void replace(struct vmt_region **holder, struct vmt_region *region)
{
    struct vmt_region *old = *holder;

    *holder = vmt_region_hold(region);
    vmt_region_release(old);
}

/* The innermost of a thread's open regions that were entered before it started this child. */
static struct vmt_region *find_region(const struct vmt_interpreter *interpreter,
                                      struct vmt_ancestor ancestor)
{
    struct vmt_region *region = interpreter->regions;

    while (region && (region->thread != ancestor.thread || region->newest_thread >= ancestor.child))
        region = region->next;
    return region;
}

static struct vmt_region *first_open(struct vmt_region *region)
{
    while (region && !region->link)
        region = region->outer;
    return region;
}

/* The later of the thread's innermost region and its task's. */
static struct vmt_region *own_region(const struct vmt_thread *thread)
{
    struct vmt_region *task = thread->region_state ? first_open(thread->region_state->task) : NULL;
    struct vmt_region *own =
        find_region(thread->interpreter, (struct vmt_ancestor){thread->id, UINT64_MAX});

    return task && (!own || own->serial < task->serial) ? task : own;
}

/* False for a thread that a fork has left behind. */
static bool read_clock(const struct vmt_region_state *region_state, uint64_t *ns)
{
    int saved_errno = errno;
    struct timespec now = {0};
    bool is_read = clock_gettime(region_state->clock, &now) == 0;

    errno = saved_errno;
    *ns = (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
    return is_read;
}

static void set_timed(struct vmt_region_state *region_state, struct vmt_region *region)
{
    if (region_state->timed)
        region_state->timed->timed_threads--;
    if (region)
        region->timed_threads++;
    replace(&region_state->timed, region);
}

/* Another block means a fork or a later attach, and then no earlier reading counts. */
static uint64_t timing_nonce(const struct vmt_thread *thread)
{
    return VMT_WANTED(&thread->interpreter->counting, REGION_COUNTS) && vmt_block ? vmt_block->nonce
                                                                                  : 0;
}

bool vmt_regions_retime(const struct vmt_thread *thread)
{
    struct vmt_region_state *region_state = thread->region_state;
    uint64_t nonce = timing_nonce(thread), now = 0;
    struct vmt_region *next = nonce ? own_region(thread) : NULL;
    struct vmt_region *timed = nonce && region_state->nonce == nonce ? region_state->timed : NULL;

    if ((timed || next) && !read_clock(region_state, &now))
        return false;
    if (timed && now > region_state->since_ns) {
        timed->cpu_ns = (timed->nonce == nonce ? timed->cpu_ns : 0) + now - region_state->since_ns;
        timed->nonce = nonce;
    }
    set_timed(region_state, next);
    region_state->since_ns = now;
    region_state->nonce = nonce;
    return true;
}

/* For the calling thread. */
static void retime(const struct vmt_thread *thread)
{
    struct vmt_region_state *region_state = thread->region_state;
    uint64_t nonce = timing_nonce(thread);
    clockid_t clock = 0;

    if (!region_state)
        return;
    /* A forked child is still in its parent's region, and its clock has started from 0. */
    if (!pthread_getcpuclockid(pthread_self(), &clock) && nonce && region_state->timed &&
        region_state->nonce != nonce && clock != region_state->clock) {
        region_state->since_ns = 0;
        region_state->nonce = nonce;
    }
    region_state->clock = clock;
    if (!vmt_regions_retime(thread))
        vmt_block_note_loss(VMT_WANTS_OF(VMT_WANT(REGION_COUNTS)));
}

static bool has_other_threads(const struct vmt_region *region, const struct vmt_thread *thread)
{
    return region->timed_threads > (thread->region_state && thread->region_state->timed == region);
}

static void changed(const struct vmt_thread *thread)
{
    retime(thread);
    if (VMT_WANTED(&thread->interpreter->counting, REGIONS))
        vmt_host_regions_changed();
}

void vmt_regions_note_loss(const struct vmt_interpreter *interpreter)
{
    struct vmt_wants lost = vmt_wants_common(
        interpreter->counting, VMT_WANTS_OF(VMT_WANT(REGIONS) | VMT_WANT(REGION_COUNTS)));

    if (vmt_wants_any(lost))
        vmt_block_note_loss(lost);
}

static struct vmt_region *open_region(const struct vmt_thread *thread, struct vmt_region **head,
                                      const char *name)
{
    static uint64_t serial;
    size_t size = strlen(prefix) + strlen(name) + 1;
    struct vmt_region *region = thread->region_state ? malloc(sizeof(*region) + size) : NULL;

    if (!region) {
        vmt_regions_note_loss(thread->interpreter);
        return NULL;
    }
    *region = (struct vmt_region){
        .next = *head,
        .link = head,
        .thread = thread->id,
        .newest_thread = thread->newest,
        .serial = __atomic_add_fetch(&serial, 1, __ATOMIC_RELAXED),
        .references = 1,
    };
    snprintf(region->name, size, "%s%s", prefix, name);
    if (region->next)
        region->next->link = &region->next;
    return *head = region;
}

static void close_region(struct vmt_region *region)
{
    *region->link = region->next;
    if (region->next)
        region->next->link = region->link;
    region->link = NULL;
    vmt_region_release(region);
}

void vmt_region_enter(struct vmt_entries *entries, const char *name, bool shared)
{
    const struct vmt_thread thread = vmt_host_thread();
    struct vmt_region **head = &thread.interpreter->regions, *region;

    if (shared && !find_region(thread.interpreter, (struct vmt_ancestor){NO_THREAD, UINT64_MAX}) &&
        (region = open_region(&thread, head, "")))
        region->thread = NO_THREAD;
    region = open_region(&thread, head, name);
    if (!region)
        return;
    region->shared = shared;
    region->entered_before = entries->of_threads;
    entries->of_threads = region;
    changed(&thread);
}

struct vmt_region *vmt_region_enter_task(struct vmt_entries *entries, const char *name)
{
    const struct vmt_thread thread = vmt_host_thread();
    struct vmt_region *region = open_region(&thread, &entries->of_tasks, name);

    if (!region)
        return NULL;
    region->owner = entries;
    region->outer = vmt_region_hold(thread.region_state->task);
    /* Tasks that each start their successor would otherwise keep all the closed ones. */
    for (struct vmt_region *inner = region; inner; inner = inner->outer)
        replace(&inner->outer, first_open(inner->outer));
    replace(&thread.region_state->task, region);
    changed(&thread);
    return vmt_region_hold(region);
}

/* What leads to the entry that the thread is about to leave. A generator can leave a region in
 * another thread or task than it entered it in, and then takes the newest. */
static struct vmt_region **entry_to_leave(struct vmt_entries *entries,
                                          const struct vmt_thread *thread)
{
    struct vmt_region **own = &entries->of_threads;

    if (entries->of_tasks) {
        struct vmt_region *region =
            thread->region_state ? first_open(thread->region_state->task) : NULL;

        while (region && region->owner != entries)
            region = first_open(region->outer);
        return region ? region->link : &entries->of_tasks;
    }
    while (*own && (*own)->thread != thread->id)
        own = &(*own)->entered_before;
    return *own ? own : &entries->of_threads;
}

uint64_t vmt_region_take_time(struct vmt_entries *entries)
{
    const struct vmt_thread thread = vmt_host_thread();
    struct vmt_region *region = *entry_to_leave(entries, &thread);

    retime(&thread);
    if (region && has_other_threads(region, &thread))
        vmt_host_retime_threads();
    if (!region || region->nonce != timing_nonce(&thread))
        return 0;
    region->nonce = 0;
    return region->cpu_ns;
}

void vmt_region_exit(struct vmt_entries *entries)
{
    const struct vmt_thread thread = vmt_host_thread();
    struct vmt_region **own = entry_to_leave(entries, &thread), *region = *own;
    bool has_others = region && has_other_threads(region, &thread);

    if (!region)
        return;
    if (!region->owner)
        *own = region->entered_before;
    close_region(region);
    changed(&thread);
    if (has_others)
        vmt_host_retime_threads();
}

void vmt_regions_forget(struct vmt_interpreter *interpreter)
{
    while (interpreter->regions)
        close_region(interpreter->regions);
}

bool vmt_regions_follow_task(const struct vmt_thread *thread, struct vmt_region *task)
{
    if (thread->region_state->task == task)
        return false;
    replace(&thread->region_state->task, task);
    retime(thread);
    return true;
}

void vmt_regions_end_thread(struct vmt_region_state *region_state)
{
    replace(&region_state->task, NULL);
    set_timed(region_state, NULL);
}

struct vmt_lineage vmt_lineage_of_child(const struct vmt_thread *thread, uint64_t child)
{
    struct vmt_lineage lineage = {{{thread->id, child}}};
    int count = find_region(thread->interpreter, lineage.ancestors[0]) ? 1 : 0;

    for (int i = 0; thread->lineage && i < VMT_ANCESTORS && count < VMT_ANCESTORS; i++) {
        if (find_region(thread->interpreter, thread->lineage->ancestors[i]))
            lineage.ancestors[count++] = thread->lineage->ancestors[i];
    }
    return count ? lineage : (struct vmt_lineage){{{0}}};
}

/* The later of the region that the thread was started in, and the newest shared one. */
static const struct vmt_region *joined_region(const struct vmt_thread *thread)
{
    const struct vmt_ancestor *ancestors = thread->lineage ? thread->lineage->ancestors : NULL;
    const struct vmt_region *region = NULL, *shared = thread->interpreter->regions;

    for (int i = 0; !region && ancestors && i < VMT_ANCESTORS && ancestors[i].thread; i++)
        region = find_region(thread->interpreter, ancestors[i]);
    while (shared != region && !shared->shared)
        shared = shared->next;
    if (shared != region &&
        find_region(thread->interpreter, (struct vmt_ancestor){NO_THREAD, thread->id}))
        return shared;
    return region;
}

const char *vmt_region_of(const struct vmt_thread *thread)
{
    const struct vmt_region *region = own_region(thread);

    if (region || (region = joined_region(thread)))
        return region->name;
    if (thread->interpreter->in_stats_region)
        return "pystats";
    return first_region[0] ? first_region : NULL;
}
