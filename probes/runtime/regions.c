#include "runtime/regions.h"

#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include <vmtally/catalogue.h>

#include "runtime/block.h"
#include "runtime/region_table.h"
#include "runtime/system.h"

/* The table holds a reference, so that a sampler finds a region closed rather than freed. */
static void hide(struct vmt_region_state *region_state)
{
    uintptr_t shown = vmt_region_table_remove(region_state->key);

    region_state->is_shown = false;
    vmt_region_release((struct vmt_region *)(shown & ~(uintptr_t)VMT_REGION_IS_JOINED));
}

void vmt_regions_set_key(struct vmt_region_state *region_state, const void *key)
{
    if (region_state->key == key)
        return;
    if (region_state->is_shown)
        hide(region_state);
    region_state->key = key;
    hide(region_state); /* what an ended thread has left at the same address */
}

void vmt_regions_show(const struct vmt_thread *thread)
{
    struct vmt_region_state *region_state = thread->region_state;
    struct vmt_region *own, *region;

    if (region_state && region_state->is_shown)
        hide(region_state);
    if (!VMT_WANTED(&thread->interpreter->counting, REGION_NAMES))
        return;
    vmt_region_table_set_outermost(vmt_region_outermost(thread->interpreter));
    if (!region_state || !region_state->key)
        return;
    own =
        vmt_region_of_ancestor(thread->interpreter, (struct vmt_ancestor){thread->id, UINT64_MAX});
    if (!(region = own ? own : vmt_region_joined(thread)))
        return;
    hide(region_state); /* or the key could be there twice, if a thread has not ended properly */
    region_state->is_shown = vmt_region_table_add(
        region_state->key, (uintptr_t)region | (own ? 0 : VMT_REGION_IS_JOINED));
    if (region_state->is_shown)
        vmt_region_hold(region);
    else
        vmt_block_note_loss(VMT_WANTS_OF(VMT_WANT(REGION_NAMES)));
}

void vmt_regions_show_variable(struct vmt_interpreter *interpreter, const void *key,
                               struct vmt_task_variable variable)
{
    interpreter->shown_variable = variable;
    if (vmt_region_table_add(key, (uintptr_t)&interpreter->shown_variable))
        interpreter->key = key;
    else
        vmt_regions_note_loss(interpreter);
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
    vmt_region_replace(&region_state->timed, region);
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
    struct vmt_region *next = nonce ? vmt_region_own(thread) : NULL;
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
        interpreter->counting,
        VMT_WANTS_OF(VMT_WANT(REGIONS) | VMT_WANT(REGION_COUNTS) | VMT_WANT(REGION_NAMES)));

    if (vmt_wants_any(lost))
        vmt_block_note_loss(lost);
}

static struct vmt_region *open_region(const struct vmt_thread *thread, struct vmt_region **head,
                                      const char *name)
{
    static uint64_t serial;
    size_t size = strlen(vmt_region_prefix) + strlen(name) + 1;
    struct vmt_region *region = thread->region_state ? malloc(sizeof(*region) + size) : NULL;

    if (!region) {
        vmt_regions_note_loss(thread->interpreter);
        return NULL;
    }
    *region = (struct vmt_region){
        .name = region->text,
        .next = *head,
        .link = head,
        .thread = thread->id,
        .newest_thread = thread->newest,
        .serial = __atomic_add_fetch(&serial, 1, __ATOMIC_RELAXED),
        .references = 1,
    };
    if ((region->entered_nonce = timing_nonce(thread)))
        region->entered_ns = (uint64_t)vmt_now_ns();
    snprintf(region->text, size, "%s%s", vmt_region_prefix, name);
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

    if (shared &&
        !vmt_region_of_ancestor(thread.interpreter,
                                (struct vmt_ancestor){VMT_NO_THREAD, UINT64_MAX}) &&
        (region = open_region(&thread, head, "")))
        region->thread = VMT_NO_THREAD;
    region = open_region(&thread, head, name);
    if (!region)
        return;
    region->shared = shared;
    region->entered_before = entries->of_threads;
    entries->of_threads = region;
    changed(&thread);
    vmt_regions_show(&thread);
    if (shared && VMT_WANTED(&thread.interpreter->counting, REGION_NAMES))
        vmt_host_retime_threads();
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
        vmt_region_replace(&inner->outer, vmt_region_first_open(inner->outer));
    vmt_region_replace(&thread.region_state->task, region);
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
            thread->region_state ? vmt_region_first_open(thread->region_state->task) : NULL;

        while (region && region->owner != entries)
            region = vmt_region_first_open(region->outer);
        return region ? region->link : &entries->of_tasks;
    }
    while (*own && (*own)->thread != thread->id)
        own = &(*own)->entered_before;
    return *own ? own : &entries->of_threads;
}

struct vmt_region_times vmt_region_take_times(struct vmt_entries *entries)
{
    const struct vmt_thread thread = vmt_host_thread();
    struct vmt_region *region = *entry_to_leave(entries, &thread);
    uint64_t nonce = timing_nonce(&thread);
    struct vmt_region_times times = {0};

    if (!region || !nonce)
        return times;
    if ((times.has_wall = region->entered_nonce == nonce))
        times.wall_ns = (uint64_t)vmt_now_ns() - region->entered_ns;
    if (thread.region_state && region != vmt_region_own(&thread)) {
        vmt_region_replace(&thread.region_state->leaving, region);
        changed(&thread);
    }
    retime(&thread);
    if (has_other_threads(region, &thread))
        vmt_host_retime_threads();
    times.cpu_ns = region->nonce == nonce ? region->cpu_ns : 0;
    region->nonce = region->entered_nonce = 0;
    return times;
}

void vmt_region_exit(struct vmt_entries *entries)
{
    const struct vmt_thread thread = vmt_host_thread();
    struct vmt_region **own = entry_to_leave(entries, &thread), *region = vmt_region_hold(*own);
    bool has_others = region && has_other_threads(region, &thread);

    if (thread.region_state)
        vmt_region_replace(&thread.region_state->leaving, NULL);
    if (!region)
        return;
    if (!region->owner)
        *own = region->entered_before;
    close_region(region);
    changed(&thread);
    if (!region->owner) {
        vmt_regions_show(&thread);
        /* Any reference beside ours is another thread's. */
        has_others |= VMT_WANTED(&thread.interpreter->counting, REGION_NAMES) &&
                      __atomic_load_n(&region->references, __ATOMIC_RELAXED) > 1;
    }
    vmt_region_release(region);
    if (has_others)
        vmt_host_retime_threads();
}

void vmt_regions_forget(struct vmt_interpreter *interpreter)
{
    while (interpreter->regions)
        close_region(interpreter->regions);
    vmt_region_table_remove(interpreter->key);
    interpreter->key = NULL;
}

bool vmt_regions_follow_task(const struct vmt_thread *thread, struct vmt_region *task)
{
    if (thread->region_state->task == task)
        return false;
    vmt_region_replace(&thread->region_state->task, task);
    retime(thread);
    return true;
}

void vmt_regions_end_thread(struct vmt_region_state *region_state)
{
    vmt_region_replace(&region_state->task, NULL);
    vmt_region_replace(&region_state->leaving, NULL);
    set_timed(region_state, NULL);
    vmt_regions_set_key(region_state, NULL);
}
