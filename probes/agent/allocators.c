/* Each hook passes on to the one that it found, and keeps that one's context. So a thread of
 * another interpreter, which can read a hook while it is half changed, gets a valid call either
 * way.
 *
 * tracemalloc also puts hooks on top of those that it finds, but then restores them blindly, and
 * evicts a reference tracer for good. So ours step aside while it starts or stops. */
#include "agent/allocators.h"

#include <dlfcn.h>

#include "agent/abi.h"
#include "agent/allocs.h"
#include "agent/replace.h"
#include "python/allocator.h"
#include "python/host.h"

#define DOMAINS 2 /* from PYMEM_DOMAIN_MEM */

static unsigned users[HOOKED_COUNT];
static bool is_changing; /* so other threads must not judge by what they find */

static struct domain {
    PyMemAllocatorEx below;
    PyMemAllocatorEx next; /* what the counting hooks call: that, or the sampling hooks */
    PyMemAllocatorEx ours; /* the first of all these, while they are in */
    bool is_on_foreign;    /* `below` is not CPython's own */
    unsigned tests, calls; /* see is_reached() */
} domains[DOMAINS];

static struct {
    PyRefTracer below;
    bool is_in;
} tracer;

static void note_disturbance(const struct interp *interp, uint64_t wants)
{
    struct vmt_wants lost = interp ? vmt_wants_common(interp->shared.counting, VMT_WANTS_OF(wants))
                                   : (struct vmt_wants){{0}};

    if (vmt_wants_any(lost))
        vmt_block_note_disturbance(lost);
}

static int trace(PyObject *object, unsigned event, void *context)
{
    PyRefTracer below = tracer.below;

    if (event == PyRefTracer_CREATE && users[HOOKED_OBJECTS])
        allocs_count_object(object, users[HOOKED_BYTES]);
    return below && event <= PyRefTracer_DESTROY ? below(object, event, context) : 0;
}

static inline bool has_lost_tracer(void)
{
    void *context;

    return tracer.is_in && PyRefTracer_GetTracer && PyRefTracer_GetTracer(&context) != trace;
}

/* Nothing tells a tracer that it has been replaced, but objects and classes need memory. */
static inline void *counted(unsigned domain, void *memory, size_t size, bool is_resized)
{
    if (__builtin_expect(domains[domain].tests, 0))
        __atomic_add_fetch(&domains[domain].calls, 1, __ATOMIC_RELAXED);
    if (__builtin_expect(has_lost_tracer(), 0))
        note_disturbance(interp_if_any(), VMT_WANT(ALLOCS) | VMT_WANT(CLASSES));
    if (memory && size && users[HOOKED_BYTES])
        allocs_count_bytes(memory, size, is_resized);
    return memory;
}

#define DEFINE_HOOKS(name, index)                                                                  \
    static void *name##_malloc(void *context, size_t size)                                         \
    {                                                                                              \
        return counted(index, domains[index].next.malloc(context, size), size, false);             \
    }                                                                                              \
    static void *name##_calloc(void *context, size_t count, size_t size)                           \
    {                                                                                              \
        return counted(index, domains[index].next.calloc(context, count, size), count * size,      \
                       false);                                                                     \
    }                                                                                              \
    static void *name##_realloc(void *context, void *old, size_t size)                             \
    {                                                                                              \
        return counted(index, domains[index].next.realloc(context, old, size), size, old);         \
    }
DEFINE_HOOKS(memory, 0)
DEFINE_HOOKS(object, 1)

static const PyMemAllocatorEx hooks[DOMAINS] = {
    {.malloc = memory_malloc, .calloc = memory_calloc, .realloc = memory_realloc},
    {.malloc = object_malloc, .calloc = object_calloc, .realloc = object_realloc},
};

/* Another hook on top may pass calls on to ours or not, so we try one. */
static bool is_reached(unsigned domain)
{
    unsigned before = __atomic_load_n(&domains[domain].calls, __ATOMIC_RELAXED);

    __atomic_add_fetch(&domains[domain].tests, 1, __ATOMIC_SEQ_CST);
    if (domain == 0)
        PyMem_Free(PyMem_Malloc(0));
    else
        PyObject_Free(PyObject_Malloc(0));
    __atomic_sub_fetch(&domains[domain].tests, 1, __ATOMIC_SEQ_CST);
    return __atomic_load_n(&domains[domain].calls, __ATOMIC_RELAXED) != before;
}

static bool is_on_top(unsigned domain)
{
    PyMemAllocatorEx top;

    PyMem_GetAllocator(PYMEM_DOMAIN_MEM + domain, &top);
    return top.malloc == domains[domain].ours.malloc;
}

static bool is_counting(unsigned domain)
{
    return domains[domain].ours.malloc == hooks[domain].malloc;
}

/* Only the counting hooks can be tried, so the others are taken to be there. */
static bool is_in_chain(unsigned domain)
{
    return domains[domain].ours.malloc &&
           (is_on_top(domain) || !is_counting(domain) || is_reached(domain));
}

static bool is_cpythons(const void *function)
{
    Dl_info its, cpython;

    return dladdr(function, &its) && dladdr(PyMem_Malloc, &cpython) &&
           its.dli_fbase == cpython.dli_fbase;
}

/* One that is no longer on top can be neither changed nor taken out, and must not go in twice. */
static void set_domain(unsigned index, bool counts, bool samples)
{
    struct domain *domain = &domains[index];

    if (!is_on_top(index)) {
        if (!(counts || samples) || is_in_chain(index))
            return;
        PyMem_GetAllocator(PYMEM_DOMAIN_MEM + index, &domain->below);
        domain->is_on_foreign = !is_cpythons(domain->below.malloc);
    }
    domain->next = samples ? vmt_sampling_allocator(index, &domain->below) : domain->below;
    domain->ours = counts ? hooks[index] : domain->next;
    domain->ours.ctx = domain->next.ctx;
    domain->ours.free = domain->next.free;
    PyMem_SetAllocator(PYMEM_DOMAIN_MEM + index, &domain->ours);
    if (!counts && !samples)
        domain->ours.malloc = NULL;
}

/* A tracer that is not on top may have been replaced, or may still be called. */
static void set_tracer(bool on)
{
    void *context = NULL;
    PyRefTracer top;

    if (!allocators_tell_of_objects())
        return;
    top = PyRefTracer_GetTracer(&context);
    tracer.is_in = top == trace || (tracer.is_in && top);
    if (on == tracer.is_in || (!on && top != trace))
        return;
    tracer.is_in = false;
    if (on)
        tracer.below = top;
    PyRefTracer_SetTracer(on ? trace : tracer.below, context);
    tracer.is_in = on;
}

static void set_hooks(bool on)
{
    is_changing = true;
    set_domain(0, on && (users[HOOKED_BYTES] || users[HOOKED_OBJECTS]),
               on && users[HOOKED_SAMPLES]);
    set_domain(1, on && users[HOOKED_BYTES], on && users[HOOKED_SAMPLES]);
    set_tracer(on && users[HOOKED_OBJECTS]);
    is_changing = !on;
}

/* Whoever has put a hook beneath ours can take both out at any time, as memray does when it ends.
 * No code of ours would run afterwards to say so. */
static bool is_safe(unsigned domain)
{
    return !domains[domain].is_on_foreign && is_in_chain(domain);
}

static bool is_sampling(unsigned domain)
{
    return !domains[domain].is_on_foreign && is_on_top(domain);
}

void allocators_check(const struct interp *interp)
{
    if (is_changing)
        return;
    if (interp->hooked[HOOKED_BYTES] &&
        !(is_safe(0) && is_safe(1) && is_counting(0) && is_counting(1)))
        note_disturbance(interp, VMT_WANT(ALLOCS));
    if (interp->hooked[HOOKED_SAMPLES] && !(is_sampling(0) && is_sampling(1)))
        note_disturbance(interp, VMT_WANT(MEMORY));
    if (interp->hooked[HOOKED_OBJECTS] &&
        (has_lost_tracer() || (tracer.below && domains[0].is_on_foreign)))
        note_disturbance(interp, VMT_WANT(ALLOCS) | VMT_WANT(CLASSES));
}

/* These functions take their arguments in different ways, and none has more than this. */
typedef PyObject *(*any_function)(PyObject *module, void *first, Py_ssize_t second);

enum { START_TRACEMALLOC, STOP_TRACEMALLOC, COUNT_BLOCKS, REPLACED_COUNT };
static struct replacement replaced[REPLACED_COUNT];

static PyObject *call_unhooked(unsigned which, PyObject *module, void *first, Py_ssize_t second)
{
    const struct interp *interp = interp_here();
    PyObject *result;

    vmt_host_lock();
    if (interp && !interp_is_alone(interp))
        note_disturbance(interp, VMT_WANT(ALLOCS) | VMT_WANT(CLASSES));
    if (interp)
        allocators_check(interp);
    set_hooks(false);
    result = ((any_function)(void (*)(void))replaced[which].original)(module, first, second);
    set_hooks(true);
    if (interp)
        allocators_check(interp);
    vmt_host_unlock();
    return result;
}

static PyObject *start_tracemalloc(PyObject *module, void *args, Py_ssize_t nargs)
{
    return call_unhooked(START_TRACEMALLOC, module, args, nargs);
}

static PyObject *stop_tracemalloc(PyObject *module, void *unused)
{
    return call_unhooked(STOP_TRACEMALLOC, module, unused, 0);
}

/* With a GIL, CPython knows mimalloc by the function on top, and else counts none of its blocks. */
static PyObject *count_blocks(PyObject *module, PyObject *unused)
{
    PyObject *count = replaced[COUNT_BLOCKS].original(module, unused);

    if (!count || PyLong_AsLong(count) != 0)
        return count;
    Py_DECREF(count);
    return call_unhooked(COUNT_BLOCKS, module, unused, 0);
}

static struct replacement replaced[REPLACED_COUNT] = {
    [START_TRACEMALLOC] = {"_tracemalloc", "start", _PyCFunction_CAST(start_tracemalloc)},
    [STOP_TRACEMALLOC] = {"_tracemalloc", "stop", _PyCFunction_CAST(stop_tracemalloc)},
    [COUNT_BLOCKS] = {"sys", "getallocatedblocks", count_blocks},
};

void allocators_watch(struct interp *interp, bool bytes, bool objects, bool samples)
{
    const bool hooked[HOOKED_COUNT] = {bytes, objects && allocators_tell_of_objects(), samples};

    is_changing = true;
    for (enum hooked what = 0; what < HOOKED_COUNT; what++) {
        int change = hooked[what] - interp->hooked[what];

        for (unsigned i = 0; i < REPLACED_COUNT; i++)
            replace_add_users(&replaced[i], change);
        users[what] += change;
        interp->hooked[what] = hooked[what];
    }
    set_hooks(true);
    allocators_check(interp);
}
