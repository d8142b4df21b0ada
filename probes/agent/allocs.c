/* This runs inside the allocators, so it must not allocate from them. */
#include "agent/allocs.h"

#include "agent/abi.h"
#include "agent/door.h"
#include "agent/hits.h"
#include "agent/threads.h"

#define POLL_EVERY 4096

/* Without a GIL, asking for a pending call could suspend the caller's critical section. */
static inline void poll_now_and_then(struct interp *interp)
{
    static unsigned calls; /* a lost increment does no harm */
    unsigned next = __atomic_load_n(&calls, __ATOMIC_RELAXED) + 1;

    __atomic_store_n(&calls, next, __ATOMIC_RELAXED);
    if (next % POLL_EVERY == 0 && !abi_is_free_threaded())
        door_poll(interp);
}

static inline struct vmt_hit hit_of(struct interp *interp)
{
    struct vmt_hit hit = hit_here(interp);

    hit_prepare_in_allocator(&hit);
    return hit;
}

/* The counts, if there are no rows to keep and so no need to look at the frames. */
static inline struct vmt_counts *plain_counts(struct interp *interp)
{
    const struct vmt_writer *writer = desk_here(interp)->writer;

    return writer && !writer->row_wants ? writer->counts : NULL;
}

void allocs_count_bytes(size_t size)
{
    struct interp *interp = interp_if_any();
    struct vmt_counts *counts;
    struct vmt_hit hit;

    if (!interp || !VMT_WANTED(&interp->shared.counting, ALLOCS))
        return;
    poll_now_and_then(interp);
    if ((counts = plain_counts(interp))) {
        counts->alloc.bytes += size;
        return;
    }
    hit = hit_of(interp);
    hit_add(&hit, VMT_SLOT(alloc.bytes), size);
}

/* It has no name yet. */
static void count_class(struct interp *interp)
{
    struct vmt_hit hit = hit_of(interp);

    hit_add(&hit, VMT_SLOT(class.created), VMT_WANTED(&interp->shared.counting, CLASSES));
    hit_fire(&hit, VMT_PROBE_CLASS_CREATED);
}

void allocs_count_object(PyObject *object, bool is_wanted)
{
    bool is_class = PyType_Check(object), probed = vmt_raised(VMT_PROBE_ALLOC_OBJECT);
    struct interp *interp = is_class || probed || is_wanted ? interp_if_any() : NULL;
    bool counted = interp && VMT_WANTED(&interp->shared.counting, ALLOCS);
    struct vmt_counts *counts = counted && !probed ? plain_counts(interp) : NULL;

    if (interp)
        poll_now_and_then(interp);
    if (interp && is_class)
        count_class(interp);
    if (counts) {
        counts->alloc.objects++;
    } else if (counted || (interp && probed)) {
        struct vmt_hit hit = hit_of(interp);

        hit.subject = (PyObject *)Py_TYPE(object);
        hit_add(&hit, VMT_SLOT(alloc.objects), counted);
        hit_fire(&hit, VMT_PROBE_ALLOC_OBJECT);
    }
}
