// Rows: counts by function, line and detail.
//
// A site is found by its names, so it outlives its code object, and code that
// is compiled again and again shares one. A cache in front spares the hot
// events the names. Its key has the code object's version as well as its
// address, because addresses are reused and versions are not.
#include "Python.h"

#include "block.h"
#include "hits.h"

#include <sys/mman.h>

#define CACHE_BITS 14

typedef struct {
    const void *where; // the instruction, or the code if lines are not wanted
    uint32_t version;
    uint32_t slot;
    uint32_t tally;
    uint32_t detail;
    __u64 *count;
} Entry;

struct _vmtally_site_cache {
    Entry entries[1 << CACHE_BITS];
};

// For hits that have no room for a row.
static __u64 unattributed;

// Not from malloc(), which would keep a freed one in each thread's arena.
static struct _vmtally_site_cache *
new_cache(void)
{
    void *cache =
        mmap(NULL, sizeof(struct _vmtally_site_cache), PROT_READ | PROT_WRITE,
             MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return cache == MAP_FAILED ? NULL : cache;
}

void
_PyVmtally_ForgetSites(PyInterpreterState *interp)
{
    if (interp->vmtally.sites != NULL) {
        munmap(interp->vmtally.sites, sizeof(*interp->vmtally.sites));
    }
    interp->vmtally.sites = NULL;
}

static uint32_t
intern_function(const Hit *hit)
{
    static char buffer[VMT_TEXT_LIMIT]; // guarded by the lock
    struct vmt_function function = {{VMT_RECORD_FUNCTION, sizeof(function)}};
    function.file =
        _PyVmtally_InternText(_PyVmtally_HitFile(hit, TEXT(buffer)));
    function.name =
        _PyVmtally_InternText(_PyVmtally_HitFunction(hit, TEXT(buffer)));
    if (PyCode_Check(hit->code)) {
        function.first_line = ((PyCodeObject *)hit->code)->co_firstlineno;
    }
    return function.file && function.name ? _PyVmtally_Intern(&function.record)
                                          : 0;
}

static Py_NO_INLINE __u64 *
find_count(const Hit *hit, const Entry *key, bool by_line)
{
    struct vmt_site site = {
        .record = {VMT_RECORD_SITE, sizeof(site)},
        .tally = key->tally,
        .slot = key->slot,
        .line = by_line ? _PyVmtally_HitLine(hit) : 0,
        .detail = key->detail,
    };
    uint32_t offset = 0;
    _PyVmtally_Lock();
    if (hit->code == NULL || (site.function = intern_function(hit)) != 0) {
        offset = _PyVmtally_Intern(&site.record);
    }
    _PyVmtally_Unlock();
    return offset ? &((struct vmt_site *)_PyVmtally_At(offset))->count
                  : &unattributed;
}

static Py_NO_INLINE uint32_t
intern_detail(const Hit *hit)
{
    char buffer[512];
    const char *detail = _PyVmtally_HitDetail(hit, TEXT(buffer));
    _PyVmtally_Lock();
    uint32_t offset = _PyVmtally_InternText(detail);
    _PyVmtally_Unlock();
    return offset;
}

static Py_NO_INLINE __u64 *
find_and_cache(const Hit *hit, Entry key, uint32_t index, bool by_line)
{
    struct _vmtally_interp *state = &hit->tstate->interp->vmtally;
    key.count = find_count(hit, &key, by_line);
    if (state->sites == NULL) {
        state->sites = new_cache();
    }
    // A version of 0 means that CPython has run out of them.
    if (state->sites != NULL && key.version != 0) {
        state->sites->entries[index] = key;
    }
    return key.count;
}

void
_PyVmtally_CountSite(const Hit *hit, uint32_t slot)
{
    const struct _vmtally_thread *thread = VMTALLY_THREAD(hit->tstate);
    const struct _vmtally_interp *state = &hit->tstate->interp->vmtally;

    if (thread->tally == 0) {
        return;
    }
    bool by_line = state->counting & VMT_WANT(BY_LINE);
    Entry key = {
        .where = by_line ? (const void *)hit->where : hit->code,
        .version = hit->frame ? ((PyCodeObject *)hit->code)->co_version : 0,
        .slot = slot,
        .tally = thread->tally,
    };
    if (state->counting & VMT_WANT(BY_DETAIL) &&
        (hit->label || hit->subject) &&
        (key.detail = intern_detail(hit)) == 0) {
        return;
    }

    uint32_t mix = (uint32_t)(uintptr_t)key.where + slot * 40503 + key.detail;
    uint32_t index = mix * 2654435761U >> (32 - CACHE_BITS);
    const Entry *entry = state->sites ? &state->sites->entries[index] : NULL;
    if (entry && entry->where == key.where && entry->version == key.version &&
        entry->slot == slot && entry->tally == key.tally &&
        entry->detail == key.detail) {
        ++*entry->count;
    }
    else {
        ++*find_and_cache(hit, key, index, by_line);
    }
}
