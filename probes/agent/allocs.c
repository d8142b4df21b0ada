/* This runs inside the allocators, so it must not allocate from them. */
#include "agent/allocs.h"

#include "agent/abi.h"
#include "agent/hits.h"
#include "agent/threads.h"
#include "agent/wakeup.h"

#define POLL_EVERY 4096

/* Without a GIL, asking for a pending call could suspend the caller's critical section. */
static inline void poll_now_and_then(struct interp *interp)
{
    static unsigned calls; /* a lost increment does no harm */
    unsigned next = __atomic_load_n(&calls, __ATOMIC_RELAXED) + 1;

    __atomic_store_n(&calls, next, __ATOMIC_RELAXED);
    if (next % POLL_EVERY == 0 && !abi_is_free_threaded())
        wakeup_poll(interp);
}

static inline struct vmt_hit hit_of(struct interp *interp)
{
    struct vmt_hit hit = hit_here(interp);

    hit_prepare_in_allocator(&hit);
    return hit;
}

/* The counts, if there are no rows to keep and so no need to look at the frames. */
static inline struct vmt_counts *plain_counts(const struct writer_state *state)
{
    return state->writer && !state->writer->row_wants ? state->writer->counts : NULL;
}

static inline struct allocation *remember(struct writer_state *state, struct allocation allocation)
{
    state->newest = !state->newest;
    state->allocations[state->newest] = allocation;
    return &state->allocations[state->newest];
}

void allocs_count_bytes(const void *memory, size_t size, bool is_resized)
{
    struct interp *interp = interp_if_any();
    struct allocation *allocation;
    struct vmt_counts *counts;
    struct vmt_hit hit;
    struct writer_state *state;

    if (!interp || !VMT_WANTED(&interp->shared.counting, ALLOCS))
        return;
    poll_now_and_then(interp);
    state = writer_state_here(interp);
    if (!state->writer || state->is_allocating)
        return;
    allocation = remember(state, (struct allocation){memory, size, .is_resized = is_resized});
    if ((counts = plain_counts(state))) {
        counts->alloc.bytes += size;
        return;
    }
    hit = hit_of(interp);
    allocation->bytes_row = hit_add(&hit, VMT_SLOT(alloc.bytes), size);
}

/* An object is in the newest allocation, unless it comes from a freelist. */
static inline struct allocation *allocation_of(struct writer_state *state, const PyObject *object)
{
    struct allocation *newest = &state->allocations[state->newest];

    if (newest->is_object || (uintptr_t)object - (uintptr_t)newest->memory >= newest->bytes)
        return remember(state, (struct allocation){(const char *)object, .is_object = true});
    newest->is_object = true;
    return newest;
}

/* It has no name yet. */
static void count_class(struct interp *interp)
{
    struct vmt_hit hit = hit_of(interp);

    hit_add(&hit, VMT_SLOT(class.created), VMT_WANTED(&interp->shared.counting, CLASSES));
    vmt_hit_fire(&hit, VMT_PROBE_CLASS_CREATED);
}

void allocs_count_object(PyObject *object, bool is_wanted)
{
    bool is_class = PyType_Check(object), probed = vmt_raised(VMT_PROBE_ALLOC_OBJECT);
    struct interp *interp = is_class || probed || is_wanted ? interp_if_any() : NULL;
    struct allocation *allocation;
    struct writer_state *state;
    bool counted;

    if (!interp)
        return;
    poll_now_and_then(interp);
    if (is_class)
        count_class(interp);
    state = writer_state_here(interp);
    counted = state->writer && VMT_WANTED(&interp->shared.counting, ALLOCS);
    allocation = counted ? allocation_of(state, object) : NULL;
    /* CPython tells of a tuple, str or bytes again when it has resized it. */
    if (state->is_allocating || (allocation && allocation->is_resized))
        return;
    if (counted && !probed && plain_counts(state)) {
        state->writer->counts->alloc.objects++;
    } else if (counted || probed) {
        struct vmt_hit hit = hit_of(interp);

        hit.subject = (PyObject *)Py_TYPE(object);
        if (counted)
            allocation->objects_row = hit_add(&hit, VMT_SLOT(alloc.objects), 1);
        vmt_hit_fire(&hit, VMT_PROBE_ALLOC_OBJECT);
    }
}

void allocs_take_back(struct writer_state *state, const PyObject *object)
{
    struct allocation *allocation = &state->allocations[state->newest];

    if (allocation->memory != (const char *)object)
        allocation = &state->allocations[!state->newest];
    if (allocation->memory != (const char *)object)
        return;
    state->writer->counts->alloc.bytes -= allocation->bytes;
    state->writer->counts->alloc.objects -= allocation->is_object;
    if (allocation->bytes_row)
        *allocation->bytes_row -= allocation->bytes;
    if (allocation->objects_row)
        --*allocation->objects_row;
    *allocation = (struct allocation){0};
}
