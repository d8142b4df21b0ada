#include "Python.h"

#include "writer.h"

// An interpreter counts only in tallies that it owns, so interpreters with
// their own GIL need no atomic increments.
typedef struct owned {
    struct owned *next;
    PyInterpreterState *owner; // NULL once it has ended
    uint32_t offset;
    uint32_t region;
    bool kept;     // holds a region's counts up to the last dump
    uint32_t heir; // while settling: the tally that takes these counts
} Owned;

static Owned *tallies;

static Owned *
find_or_add(PyInterpreterState *interp, uint32_t region, bool kept)
{
    Owned *vacant = NULL;
    for (Owned *tally = tallies; tally != NULL; tally = tally->next) {
        if (tally->region == region && tally->kept == kept) {
            if (tally->owner == interp) {
                return tally;
            }
            vacant = tally->owner == NULL ? tally : vacant;
        }
    }
    if (vacant != NULL) {
        vacant->owner = interp;
        return vacant;
    }

    Owned *tally = malloc(sizeof(*tally));
    if (tally == NULL) {
        _PyVmtally_block->failures++;
        return NULL;
    }
    uint32_t offset =
        _PyVmtally_AddTable(VMT_RECORD_TALLY, sizeof(struct vmt_tally));
    if (offset == 0) {
        free(tally);
        return NULL;
    }
    ((struct vmt_tally *)_PyVmtally_At(offset))->region = region;
    *tally = (Owned){tallies, interp, offset, region, kept, 0};
    return tallies = tally;
}

static uint32_t
find_table(PyInterpreterState *interp, uint32_t region, bool kept,
           bool with_pairs)
{
    Owned *owned = find_or_add(interp, region, kept);
    if (owned == NULL) {
        return 0;
    }
    struct vmt_tally *tally = _PyVmtally_At(owned->offset);
    if (with_pairs && tally->pairs == 0) {
        tally->pairs =
            _PyVmtally_AddTable(VMT_RECORD_PAIRS, sizeof(struct vmt_pairs));
    }
    return with_pairs && tally->pairs == 0 ? 0 : owned->offset;
}

uint32_t
_PyVmtally_FindTally(PyInterpreterState *interp, const char *region,
                     bool with_pairs)
{
    // This one is made first, so that it is there when the block is full.
    uint32_t outside = find_table(interp, 0, false, with_pairs);
    if (region == NULL) {
        return outside;
    }
    uint32_t name = _PyVmtally_InternText(region);
    if (name == 0) {
        _PyVmtally_block->failures++;
        return outside;
    }
    uint32_t inside = find_table(interp, name, false, with_pairs);
    return inside ? inside : outside;
}

void
_PyVmtally_ReleaseTallies(PyInterpreterState *interp)
{
    for (Owned *tally = tallies; tally != NULL; tally = tally->next) {
        if (tally->owner == interp) {
            tally->owner = NULL;
        }
    }
}

void
_PyVmtally_ForgetTallies(void)
{
    while (tallies != NULL) {
        Owned *next = tallies->next;
        free(tallies);
        tallies = next;
    }
}

// Zeros are skipped so that the untouched pages of `to` stay untouched.
void
_PyVmtally_AddCounts(void *to, const void *from, size_t size, int sign)
{
    for (size_t i = 0; i < size / sizeof(__u64); i++) {
        __u64 count = __atomic_load_n((__u64 *)from + i, __ATOMIC_RELAXED);
        if (count != 0) {
            ((__u64 *)to)[i] += sign * count;
        }
    }
}

static struct vmt_pair_counts *
pairs_of(const struct vmt_tally *tally)
{
    return &((struct vmt_pairs *)_PyVmtally_At(tally->pairs))->counts;
}

void
_PyVmtally_AddTallies(Totals *totals, int sign, bool with_pairs)
{
    for (Owned *owned = tallies; owned != NULL; owned = owned->next) {
        const struct vmt_tally *tally = _PyVmtally_At(owned->offset);
        _PyVmtally_AddCounts(&totals->counts, &tally->counts,
                             sizeof(tally->counts), sign);
        if (with_pairs && tally->pairs != 0) {
            _PyVmtally_AddCounts(&totals->pairs, pairs_of(tally),
                                 sizeof(totals->pairs), sign);
        }
    }
}

static void
move_counts(void *to, void *from, size_t size)
{
    _PyVmtally_AddCounts(to, from, size, 1);
    memset(from, 0, size);
}

static void
move_tally(struct vmt_tally *to, struct vmt_tally *from)
{
    move_counts(&to->counts, &from->counts, sizeof(from->counts));
    if (from->pairs != 0) {
        move_counts(pairs_of(to), pairs_of(from),
                    sizeof(struct vmt_pair_counts));
    }
}

static void
move_site(struct vmt_site *site)
{
    Owned *tally = tallies;
    while (tally != NULL && tally->offset != site->tally) {
        tally = tally->next;
    }
    if (tally == NULL || tally->heir == 0 || site->count == 0) {
        return;
    }
    struct vmt_site key = *site;
    key.tally = tally->heir;
    uint32_t heir = _PyVmtally_Intern(&key.record);
    if (heir != 0) {
        ((struct vmt_site *)_PyVmtally_At(heir))->count += site->count;
    }
    site->count = 0;
}

void
_PyVmtally_SettleRegions(PyInterpreterState *interp, bool keep)
{
    __atomic_add_fetch(&_PyVmtally_block->moves, 1, __ATOMIC_SEQ_CST);
    // New tallies go to the head of the list, so this never meets them.
    for (Owned *owned = tallies; owned != NULL; owned = owned->next) {
        struct vmt_tally *tally = _PyVmtally_At(owned->offset);
        bool ours = owned->owner == interp || owned->owner == NULL;
        owned->heir = 0;
        if (ours && owned->region != 0 && !owned->kept) {
            owned->heir = find_table(interp, keep ? owned->region : 0, keep,
                                     tally->pairs != 0);
        }
        if (owned->heir != 0) {
            move_tally(_PyVmtally_At(owned->heir), tally);
        }
    }
    VMTALLY_EACH_RECORD(record)
    {
        if (record->kind == VMT_RECORD_SITE) {
            move_site((struct vmt_site *)record);
        }
    }
    __atomic_add_fetch(&_PyVmtally_block->moves, 1, __ATOMIC_SEQ_CST);
}
