#include "runtime/membership.h"

#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>

#define IS_AS_SHOWN(field)                                                                         \
    (offsetof(struct vmt_region, field) == offsetof(struct vmt_region_head, field))
_Static_assert(IS_AS_SHOWN(name) && IS_AS_SHOWN(outer) && IS_AS_SHOWN(link) && IS_AS_SHOWN(serial),
               "a sampler reads these");

/* From the environment that the process started with. */
char vmt_region_prefix[VMT_REGION_FULL_NAME_SIZE - VMT_REGION_NAME_SIZE];
static char first_region[VMT_REGION_FULL_NAME_SIZE];

__attribute__((constructor)) static void read_environment(void)
{
    const char *start = getenv("VMTALLY_REGION_PREFIX"), *name = getenv("VMTALLY_REGION");

    snprintf(vmt_region_prefix, sizeof(vmt_region_prefix), "%s", start ? start : "");
    if (name && *name)
        snprintf(first_region, sizeof(first_region), "%s%s", vmt_region_prefix, name);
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

void vmt_region_replace(struct vmt_region **holder, struct vmt_region *region)
{
    struct vmt_region *old = *holder;

    *holder = vmt_region_hold(region);
    vmt_region_release(old);
}

struct vmt_region *vmt_region_of_ancestor(const struct vmt_interpreter *interpreter,
                                          struct vmt_ancestor ancestor)
{
    struct vmt_region *region = interpreter->regions;

    while (region && (region->thread != ancestor.thread || region->newest_thread >= ancestor.child))
        region = region->next;
    return region;
}

struct vmt_region *vmt_region_first_open(struct vmt_region *region)
{
    while (region && !region->link)
        region = region->outer;
    return region;
}

struct vmt_region *vmt_region_own(const struct vmt_thread *thread)
{
    struct vmt_region *task =
        thread->region_state ? vmt_region_first_open(thread->region_state->task) : NULL;
    struct vmt_region *own =
        vmt_region_of_ancestor(thread->interpreter, (struct vmt_ancestor){thread->id, UINT64_MAX});

    return task && (!own || own->serial < task->serial) ? task : own;
}

struct vmt_region *vmt_region_joined(const struct vmt_thread *thread)
{
    const struct vmt_ancestor *ancestors = thread->lineage ? thread->lineage->ancestors : NULL;
    struct vmt_region *region = NULL, *shared = thread->interpreter->regions;

    for (int i = 0; !region && ancestors && i < VMT_ANCESTORS && ancestors[i].thread; i++)
        region = vmt_region_of_ancestor(thread->interpreter, ancestors[i]);
    while (shared != region && !shared->shared)
        shared = shared->next;
    if (shared != region &&
        vmt_region_of_ancestor(thread->interpreter,
                               (struct vmt_ancestor){VMT_NO_THREAD, thread->id}))
        return shared;
    return region;
}

const char *vmt_region_outermost(const struct vmt_interpreter *interpreter)
{
    if (interpreter->in_stats_region)
        return "pystats";
    return first_region[0] ? first_region : NULL;
}

struct vmt_lineage vmt_lineage_of_child(const struct vmt_thread *thread, uint64_t child)
{
    struct vmt_lineage lineage = {{{thread->id, child}}};
    int count = vmt_region_of_ancestor(thread->interpreter, lineage.ancestors[0]) ? 1 : 0;

    for (int i = 0; thread->lineage && i < VMT_ANCESTORS && count < VMT_ANCESTORS; i++) {
        if (vmt_region_of_ancestor(thread->interpreter, thread->lineage->ancestors[i]))
            lineage.ancestors[count++] = thread->lineage->ancestors[i];
    }
    return count ? lineage : (struct vmt_lineage){{{0}}};
}

const char *vmt_region_of(const struct vmt_thread *thread)
{
    const struct vmt_region *region = thread->region_state ? thread->region_state->leaving : NULL;

    if (region || (region = vmt_region_own(thread)) || (region = vmt_region_joined(thread)))
        return region->name;
    return vmt_region_outermost(thread->interpreter);
}
