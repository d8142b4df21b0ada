#include "Python.h"

#include "regions.h"
#include "sync.h"

struct _vmtally_region {
    Region *next;           // in the interpreter's list
    Region **link;          // what points here in that list
    Region *entered_before; // with the same object
    uint64_t thread;
    uint64_t newest_thread; // when it was entered
    char name[];
};

static void
changed(PyThreadState *tstate)
{
    if (tstate->interp->vmtally.counting & VMT_WANT(REGIONS)) {
        _PyVmtally_Rebind(tstate);
    }
}

int
_PyVmtally_EnterRegion(PyThreadState *tstate, Region **entries,
                       const char *name)
{
    PyInterpreterState *interp = tstate->interp;
    size_t size = strlen(name) + 1;
    Region *region = malloc(sizeof(*region) + size);
    if (region == NULL) {
        return -1;
    }
    Region **head = &interp->vmtally.regions;
    *region = (Region){*head, head, *entries, tstate->id,
                       interp->threads.next_unique_id};
    memcpy(region->name, name, size);
    if (region->next != NULL) {
        region->next->link = &region->next;
    }
    *head = *entries = region;
    changed(tstate);
    return 0;
}

void
_PyVmtally_ExitRegion(PyThreadState *tstate, Region **entries)
{
    Region **own = entries;
    while (*own != NULL && (*own)->thread != tstate->id) {
        own = &(*own)->entered_before;
    }
    // A generator can leave a region in another thread than it entered it in.
    own = *own != NULL ? own : entries;
    Region *region = *own;
    if (region == NULL) {
        return;
    }
    *own = region->entered_before;
    *region->link = region->next;
    if (region->next != NULL) {
        region->next->link = region->link;
    }
    free(region);
    changed(tstate);
}

void
_PyVmtally_ForgetRegions(PyInterpreterState *interp)
{
    while (interp->vmtally.regions != NULL) {
        Region *region = interp->vmtally.regions;
        interp->vmtally.regions = region->next;
        free(region);
    }
}

const char *
_PyVmtally_CurrentRegion(PyThreadState *tstate)
{
    const struct _vmtally_interp *state = &tstate->interp->vmtally;
    uint64_t creator = VMTALLY_THREAD(tstate)->creator;
    // Newest first, so the thread's own come before the one it was started in.
    for (Region *region = state->regions; region; region = region->next) {
        if (region->thread == tstate->id ||
            (region->thread == creator &&
             region->newest_thread < tstate->id)) {
            return region->name;
        }
    }
    return state->in_stats_region ? "pystats" : NULL;
}
