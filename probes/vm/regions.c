#include "Python.h"

#include "regions.h"
#include "sync.h"

typedef struct _vmtally_region {
    struct _vmtally_region *next;
    const void *token;
    uint64_t thread;
    uint64_t newest_thread; // when it was entered
    char name[];
} Region;

static void
changed(PyThreadState *tstate)
{
    if (tstate->interp->vmtally.counting & VMT_WANT(REGIONS)) {
        _PyVmtally_Rebind(tstate);
    }
}

int
_PyVmtally_EnterRegion(PyThreadState *tstate, const void *token,
                       const char *name)
{
    PyInterpreterState *interp = tstate->interp;
    size_t size = strlen(name) + 1;
    Region *region = malloc(sizeof(*region) + size);
    if (region == NULL) {
        return -1;
    }
    *region = (Region){interp->vmtally.regions, token, tstate->id,
                       interp->threads.next_unique_id};
    memcpy(region->name, name, size);
    interp->vmtally.regions = region;
    changed(tstate);
    return 0;
}

void
_PyVmtally_ExitRegion(PyThreadState *tstate, const void *token)
{
    // A generator can leave a region in another thread than it entered it in.
    Region **found = NULL;
    for (Region **link = &tstate->interp->vmtally.regions; *link != NULL;
         link = &(*link)->next) {
        if ((*link)->token == token) {
            found = link;
            if ((*link)->thread == tstate->id) {
                break;
            }
        }
    }
    if (found != NULL) {
        Region *region = *found;
        *found = region->next;
        free(region);
        changed(tstate);
    }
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
