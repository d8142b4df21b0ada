// Included by Objects/obmalloc.c: counts allocations at no cost when off.
//
// PyObject_Malloc() and its kin already call through a function pointer. They
// take it from a copy of the allocator table, which is what gets switched. The
// real table stays as it is, so tracemalloc, the debug hooks and the
// allocator's name never see us.
#include "python/allocator.h"
#include "vm/allocs.h"
#include "vm/switches.h"

#undef OBJECT_STAT_INC
#undef OBJECT_STAT_INC_COND
#define OBJECT_STAT_INC(name) ((void)0)
#define OBJECT_STAT_INC_COND(name, condition) ((void)0)

static PyMemAllocatorEx vmtally_PyMem = PYMEM_ALLOC;
static PyMemAllocatorEx vmtally_PyObject = PYOBJ_ALLOC;
static PyMemAllocatorEx vmtally_NewObject = PYOBJ_ALLOC;
static enum _vmtally_allocators vmtally_allocators;

// What the counting allocators call: the real ones, or those that sample.
static PyMemAllocatorEx vmtally_next_mem = PYMEM_ALLOC;
static PyMemAllocatorEx vmtally_next_obj = PYOBJ_ALLOC;
static bool vmtally_samples;

// The size classes are those of pystats.
static inline void
vmtally_count_allocation(size_t size)
{
    PyThreadState *tstate = _PyThreadState_GET();
    if (tstate == NULL) {
        return;
    }
    struct vmt_object_counts *counts = &VMTALLY_THREAD(tstate)->counts->object;
    if (__builtin_expect(size < 512, 1)) {
        counts->allocations512++;
    }
    else if (size < 4094) {
        counts->allocations4k++;
    }
    else {
        counts->allocations_big++;
    }
}

static inline void
vmtally_count_free(void)
{
    PyThreadState *tstate = _PyThreadState_GET();
    if (tstate != NULL) {
        VMTALLY_THREAD(tstate)->counts->object.frees++;
    }
}

#define VMTALLY_COUNTING_ALLOCATOR(domain, real)                             \
    static void *vmtally_##domain##_malloc(void *ctx, size_t size)           \
    {                                                                        \
        vmtally_count_allocation(size);                                      \
        return (real).malloc(ctx, size);                                     \
    }                                                                        \
    static void *vmtally_##domain##_calloc(void *ctx, size_t n, size_t size) \
    {                                                                        \
        vmtally_count_allocation(size);                                      \
        return (real).calloc(ctx, n, size);                                  \
    }                                                                        \
    static void vmtally_##domain##_free(void *ctx, void *pointer)            \
    {                                                                        \
        vmtally_count_free();                                                \
        (real).free(ctx, pointer);                                           \
    }                                                                        \
    static void *vmtally_##domain##_realloc(void *ctx, void *old,            \
                                            size_t size)                     \
    {                                                                        \
        return (real).realloc(ctx, old, size);                               \
    }                                                                        \
    static const PyMemAllocatorEx vmtally_counting_##domain = {              \
        NULL, vmtally_##domain##_malloc, vmtally_##domain##_calloc,          \
        vmtally_##domain##_realloc, vmtally_##domain##_free};

VMTALLY_COUNTING_ALLOCATOR(mem, vmtally_next_mem)
VMTALLY_COUNTING_ALLOCATOR(obj, vmtally_next_obj)

// These count bytes, and all that the ones above do if that is wanted too.
// `then` takes the memory and its size, and returns the memory.
#define VMTALLY_BYTES_ALLOCATOR(name, domain, real, then)                   \
    static void *vmtally_bytes_##name##_malloc(void *ctx, size_t size)      \
    {                                                                       \
        return then(_PyVmtally_on.objects                                   \
                        ? vmtally_##domain##_malloc(ctx, size)              \
                        : (real).malloc(ctx, size),                         \
                    size);                                                  \
    }                                                                       \
    static void *vmtally_bytes_##name##_calloc(void *ctx, size_t n,         \
                                               size_t size)                 \
    {                                                                       \
        return then(_PyVmtally_on.objects                                   \
                        ? vmtally_##domain##_calloc(ctx, n, size)           \
                        : (real).calloc(ctx, n, size),                      \
                    n * size);                                              \
    }                                                                       \
    static void *vmtally_bytes_##name##_realloc(void *ctx, void *old,       \
                                                size_t size)                \
    {                                                                       \
        return then((real).realloc(ctx, old, size), size);                  \
    }                                                                       \
    static const PyMemAllocatorEx vmtally_counting_bytes_##name = {         \
        NULL, vmtally_bytes_##name##_malloc, vmtally_bytes_##name##_calloc, \
        vmtally_bytes_##name##_realloc};

VMTALLY_BYTES_ALLOCATOR(mem, mem, vmtally_next_mem, _PyVmtally_Allocated)
VMTALLY_BYTES_ALLOCATOR(obj, obj, vmtally_next_obj, _PyVmtally_Allocated)
VMTALLY_BYTES_ALLOCATOR(new, obj, vmtally_next_obj,
                        _PyVmtally_AllocatedForObject)

void *
_PyVmtally_MallocObject(size_t size)
{
    if (size > (size_t)PY_SSIZE_T_MAX) {
        return NULL;
    }
    return vmtally_NewObject.malloc(_PyObject.ctx, size);
}

void *
_PyVmtally_CallocObject(size_t count, size_t size)
{
    if (size != 0 && count > (size_t)PY_SSIZE_T_MAX / size) {
        return NULL;
    }
    return vmtally_NewObject.calloc(_PyObject.ctx, count, size);
}

// Other interpreters may be allocating, so each pointer changes at once.
// Returns whether any had to.
static bool
vmtally_set(PyMemAllocatorEx *route, PyMemAllocatorEx wanted)
{
    bool changed =
        route->malloc != wanted.malloc || route->calloc != wanted.calloc ||
        route->realloc != wanted.realloc || route->free != wanted.free;
    __atomic_store_n(&route->malloc, wanted.malloc, __ATOMIC_RELAXED);
    __atomic_store_n(&route->calloc, wanted.calloc, __ATOMIC_RELAXED);
    __atomic_store_n(&route->realloc, wanted.realloc, __ATOMIC_RELAXED);
    __atomic_store_n(&route->free, wanted.free, __ATOMIC_RELAXED);
    return changed;
}

static bool
vmtally_route(PyMemAllocatorEx *route, const PyMemAllocatorEx *next,
              const PyMemAllocatorEx *counting,
              const PyMemAllocatorEx *counting_bytes)
{
    enum _vmtally_allocators on = vmtally_allocators;
    const PyMemAllocatorEx *plain = on & VMTALLY_COUNT_CALLS ? counting : next;
    PyMemAllocatorEx wanted =
        on & VMTALLY_COUNT_BYTES ? *counting_bytes : *plain;
    wanted.free = plain->free;
    return vmtally_set(route, wanted);
}

static bool
vmtally_set_next(PyMemAllocatorEx *next, unsigned domain,
                 const PyMemAllocatorEx *real)
{
    return vmtally_set(
        next, vmtally_samples ? vmt_sampling_allocator(domain, real) : *real);
}

// A sync cannot wait for the allocators' mutex, whose next owner may need the
// GIL. So it may race with PyMem_SetAllocator(), and both repeat until
// settled.
void
_PyVmtally_AllocatorsChanged(void)
{
    for (bool changed = true; changed;) {
        _Py_atomic_fence_seq_cst();
        changed = vmtally_set_next(&vmtally_next_mem, 0, &_PyMem);
        changed |= vmtally_set_next(&vmtally_next_obj, 1, &_PyObject);
        changed |=
            vmtally_route(&vmtally_PyMem, &vmtally_next_mem,
                          &vmtally_counting_mem, &vmtally_counting_bytes_mem);
        changed |=
            vmtally_route(&vmtally_PyObject, &vmtally_next_obj,
                          &vmtally_counting_obj, &vmtally_counting_bytes_obj);
        changed |=
            vmtally_route(&vmtally_NewObject, &vmtally_next_obj,
                          &vmtally_counting_obj, &vmtally_counting_bytes_new);
    }
}

void
_PyVmtally_SwitchAllocators(enum _vmtally_allocators on)
{
    if (on != vmtally_allocators) {
        vmtally_allocators = on;
        _PyVmtally_AllocatorsChanged();
    }
}

void
_PyVmtally_SampleAllocators(bool on)
{
    if (on || vmtally_samples) {
        vmtally_samples = on;
        _PyVmtally_AllocatorsChanged();
    }
}
