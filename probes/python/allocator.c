// pymalloc leaves large blocks to malloc(), which has hooks of its own. So a
// small block that is to be a sample is asked for as a large one, and freeing
// the others needs no hook at all.
#include "Python.h"

#include "python/allocator.h"
#include "runtime/heap.h"
#include "runtime/host.h"

#define SMALL 512 // bytes: the most that pymalloc serves itself

typedef struct {
    PyMemAllocatorEx below;
    // It calls malloc() for all blocks above this size, and for no others.
    // 0 if we do not know.
    size_t largest;
    uint64_t session;
} Domain;

static Domain domains[2];

// A block that is known to go to malloc() is counted there, unless it is a
// candidate. Those poll, which shows if another tool has displaced our hooks.
static inline bool
passes(const Domain *domain, size_t size)
{
    return __builtin_expect(size <= domain->largest, 1)
               ? vmt_heap_passes(size)
               : domain->largest != 0 && size <= vmt_heap_countdown;
}

static inline size_t
size_to_ask(const Domain *domain, const struct vmt_allocation *allocation)
{
    bool moves = allocation->weight && domain->largest == SMALL;
    return moves && allocation->size <= SMALL ? SMALL + 1 : allocation->size;
}

static __attribute__((noinline)) void *
allocate(void *context, size_t count, size_t each, const Domain *domain,
         bool zeroed)
{
    struct vmt_allocation allocation;
    size_t size = count * each;
    if (size > vmt_heap_countdown) {
        vmt_host_poll();
    }
    vmt_heap_enter(&allocation, size);
    if (size_to_ask(domain, &allocation) != size) {
        count = 1;
        each = size_to_ask(domain, &allocation);
    }
    return vmt_heap_leave(&allocation,
                          zeroed ? domain->below.calloc(context, count, each)
                                 : domain->below.malloc(context, each));
}

static __attribute__((noinline)) void *
resize_watched(void *context, void *old, size_t size, const Domain *domain)
{
    struct vmt_allocation allocation;
    if (size > vmt_heap_countdown) {
        vmt_host_poll();
    }
    // CPython does not free a block that is resized to nothing.
    vmt_heap_enter_resize(&allocation, old, size + !size);
    size = allocation.weight ? size_to_ask(domain, &allocation) : size;
    return vmt_heap_leave_resize(&allocation, old,
                                 domain->below.realloc(context, old, size));
}

// Above pymalloc every sample is a block of malloc()'s, whose hooks will drop
// it. They may count the bytes or not, so we set the countdown afterwards.
static inline void *
resize(void *context, void *old, size_t size, const Domain *domain)
{
    if (domain->largest != SMALL || size >= vmt_heap_countdown) {
        return resize_watched(context, old, size, domain);
    }
    uint64_t left = vmt_heap_countdown - size;
    void *memory = domain->below.realloc(context, old, size);
    vmt_heap_countdown = left;
    return memory;
}

// CPython has checked calloc()'s product.
#define DEFINE_HOOKS(name, domain)                                       \
    static void *name##_malloc(void *context, size_t size)               \
    {                                                                    \
        return passes(domain, size)                                      \
                   ? (domain)->below.malloc(context, size)               \
                   : allocate(context, 1, size, domain, false);          \
    }                                                                    \
    static void *name##_calloc(void *context, size_t count, size_t size) \
    {                                                                    \
        return passes(domain, count * size)                              \
                   ? (domain)->below.calloc(context, count, size)        \
                   : allocate(context, count, size, domain, true);       \
    }                                                                    \
    static void *name##_realloc(void *context, void *old, size_t size)   \
    {                                                                    \
        return resize(context, old, size, domain);                       \
    }                                                                    \
    static void name##_free(void *context, void *memory)                 \
    {                                                                    \
        vmt_heap_free(memory);                                           \
        (domain)->below.free(context, memory);                           \
    }
DEFINE_HOOKS(memory, &domains[0])
DEFINE_HOOKS(object, &domains[1])

static const PyMemAllocatorEx hooks[] = {
    {NULL, memory_malloc, memory_calloc, memory_realloc, memory_free},
    {NULL, object_malloc, object_calloc, object_realloc, object_free},
};

// The bytes that it takes from malloc() for a block of this size.
static uint64_t
taken_for(const PyMemAllocatorEx *allocator, size_t size)
{
    struct vmt_allocation hidden;
    vmt_heap_enter(&hidden, 0);
    allocator->free(allocator->ctx, allocator->malloc(allocator->ctx, size));
    uint64_t taken = UINT64_MAX - vmt_heap_countdown;
    vmt_heap_leave(&hidden, NULL);
    return taken;
}

// Hooks such as tracemalloc's have a context, and must see the true size.
static size_t
find_largest(const PyMemAllocatorEx *allocator)
{
    if (allocator->ctx != NULL || taken_for(allocator, SMALL) != 0) {
        return 0;
    }
    uint64_t taken = taken_for(allocator, SMALL + 1);
    return taken == SMALL + 1 ? SMALL : taken == 0 ? SIZE_MAX : 0;
}

PyMemAllocatorEx
vmt_sampling_allocator(unsigned index, const PyMemAllocatorEx *below)
{
    Domain *domain = &domains[index];
    PyMemAllocatorEx ours = hooks[index];
    if (domain->session != vmt_samples_session()) {
        domain->session = vmt_samples_session();
        domain->largest = find_largest(below);
    }
    else if (below->malloc != domain->below.malloc) {
        // For good, since the samples from now on may be pymalloc's own.
        domain->largest = 0;
    }
    domain->below = *below;
    ours.ctx = below->ctx;
    if (domain->largest == SMALL) {
        ours.free = below->free;
    }
    return ours;
}
