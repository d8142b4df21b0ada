#include "runtime/regions.h"

#include <stdlib.h>
#include <string.h>

#include <vmtally/catalogue.h>

#include "runtime/block.h"

struct vmt_region {
    struct vmt_region *next;           /* in the interpreter's list */
    struct vmt_region **link;          /* what points here in that list */
    struct vmt_region *entered_before; /* with the same object */
    uint64_t thread;
    uint64_t newest_thread; /* when it was entered */
    char name[];
};

static bool are_counted(const struct vmt_thread *thread)
{
    return VMT_WANTED(&thread->interpreter->counting, REGIONS);
}

void vmt_region_enter(struct vmt_region **entries, const char *name)
{
    const struct vmt_thread thread = vmt_host_thread();
    struct vmt_region **head = &thread.interpreter->regions;
    size_t size = strlen(name) + 1;
    struct vmt_region *region = malloc(sizeof(*region) + size);

    if (!region) {
        if (are_counted(&thread))
            vmt_block_fall_short(VMT_WANTS_OF(VMT_WANT(REGIONS)));
        return;
    }
    *region = (struct vmt_region){*head, head, *entries, thread.id, thread.newest};
    memcpy(region->name, name, size);
    if (region->next)
        region->next->link = &region->next;
    *head = *entries = region;
    if (are_counted(&thread))
        vmt_host_regions_changed();
}

void vmt_region_exit(struct vmt_region **entries)
{
    const struct vmt_thread thread = vmt_host_thread();
    struct vmt_region **own = entries, *region;

    while (*own && (*own)->thread != thread.id)
        own = &(*own)->entered_before;
    /* A generator can leave a region in another thread than it entered it in. */
    own = *own ? own : entries;
    region = *own;
    if (!region)
        return;
    *own = region->entered_before;
    *region->link = region->next;
    if (region->next)
        region->next->link = region->link;
    free(region);
    if (are_counted(&thread))
        vmt_host_regions_changed();
}

void vmt_regions_forget(struct vmt_interpreter *interpreter)
{
    while (interpreter->regions) {
        struct vmt_region *region = interpreter->regions;

        interpreter->regions = region->next;
        free(region);
    }
}

/* The innermost of a thread's open regions that were entered before it started this child. */
static const struct vmt_region *find_region(const struct vmt_interpreter *interpreter,
                                            struct vmt_ancestor ancestor)
{
    const struct vmt_region *region = interpreter->regions;

    while (region && (region->thread != ancestor.thread || region->newest_thread >= ancestor.child))
        region = region->next;
    return region;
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

const char *vmt_region_of(const struct vmt_thread *thread)
{
    const struct vmt_ancestor *ancestors = thread->lineage ? thread->lineage->ancestors : NULL;
    const struct vmt_region *region =
        find_region(thread->interpreter, (struct vmt_ancestor){thread->id, UINT64_MAX});

    for (int i = 0; !region && ancestors && i < VMT_ANCESTORS && ancestors[i].thread; i++)
        region = find_region(thread->interpreter, ancestors[i]);
    if (region)
        return region->name;
    return thread->interpreter->in_stats_region ? "pystats" : NULL;
}
