// Included by Objects/obmalloc.c: counts allocations at no cost when off.
//
// PyObject_Malloc() and its kin already call through a function pointer. They
// take it from a copy of the allocator table, which is what gets switched. The
// real table stays as it is, so tracemalloc, the debug hooks and the
// allocator's name never see us.
#include "vm/sync.h"

#undef OBJECT_STAT_INC
#undef OBJECT_STAT_INC_COND
#define OBJECT_STAT_INC(name) ((void)0)
#define OBJECT_STAT_INC_COND(name, condition) ((void)0)

static PyMemAllocatorEx vmtally_PyMem = PYMEM_ALLOC;
static PyMemAllocatorEx vmtally_PyObject = PYOBJ_ALLOC;
static bool vmtally_counts_allocations;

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
    static const PyMemAllocatorEx vmtally_counting_##domain = {              \
        NULL, vmtally_##domain##_malloc, vmtally_##domain##_calloc, NULL,    \
        vmtally_##domain##_free};

VMTALLY_COUNTING_ALLOCATOR(mem, _PyMem)
VMTALLY_COUNTING_ALLOCATOR(obj, _PyObject)

// Other interpreters may be allocating, so each pointer changes at once.
// Returns whether any had to.
static bool
vmtally_route(PyMemAllocatorEx *route, const PyMemAllocatorEx *to)
{
    PyMemAllocatorEx wanted = *to;
    bool changed = route->malloc != wanted.malloc ||
                   route->calloc != wanted.calloc ||
                   route->free != wanted.free;
    __atomic_store_n(&route->malloc, wanted.malloc, __ATOMIC_RELAXED);
    __atomic_store_n(&route->calloc, wanted.calloc, __ATOMIC_RELAXED);
    __atomic_store_n(&route->free, wanted.free, __ATOMIC_RELAXED);
    return changed;
}

// A sync cannot wait for the allocators' mutex, whose next owner may need the
// GIL. So it may race with PyMem_SetAllocator(), and both repeat until
// settled.
void
_PyVmtally_AllocatorsChanged(void)
{
    for (bool changed = true; changed;) {
        _Py_atomic_fence_seq_cst();
        bool on = vmtally_counts_allocations;
        changed = vmtally_route(&vmtally_PyMem,
                                on ? &vmtally_counting_mem : &_PyMem);
        changed |= vmtally_route(&vmtally_PyObject,
                                 on ? &vmtally_counting_obj : &_PyObject);
    }
}

void
_PyVmtally_SwitchAllocators(bool on)
{
    if (on != vmtally_counts_allocations) {
        vmtally_counts_allocations = on;
        _PyVmtally_AllocatorsChanged();
    }
}
