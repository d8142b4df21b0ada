/* Hooks Python's allocators and its reference tracer as memray does: on top of what it finds, which
 * it later puts back without looking. For ctypes.PyDLL. */
#include <stddef.h>

struct allocator {
    void *context;
    void *(*malloc)(void *, size_t);
    void *(*calloc)(void *, size_t, size_t);
    void *(*realloc)(void *, void *, size_t);
    void (*free)(void *, void *);
};

void PyMem_GetAllocator(int domain, struct allocator *allocator);
void PyMem_SetAllocator(int domain, struct allocator *allocator);
int PyRefTracer_SetTracer(int (*tracer)(void *, int, void *), void *context) __attribute__((weak));

void hook(void);
void unhook(void);
void clear_tracer(void);

static struct allocator found[3];

static void *on_malloc(void *context, size_t size)
{
    const struct allocator *below = context;

    return below->malloc(below->context, size);
}

static void *on_calloc(void *context, size_t count, size_t size)
{
    const struct allocator *below = context;

    return below->calloc(below->context, count, size);
}

static void *on_realloc(void *context, void *old, size_t size)
{
    const struct allocator *below = context;

    return below->realloc(below->context, old, size);
}

static void on_free(void *context, void *old)
{
    const struct allocator *below = context;

    below->free(below->context, old);
}

void hook(void)
{
    for (int domain = 1; domain < 3; domain++) {
        PyMem_GetAllocator(domain, &found[domain]);
        PyMem_SetAllocator(
            domain, &(struct allocator){&found[domain], on_malloc, on_calloc, on_realloc, on_free});
    }
}

void unhook(void)
{
    for (int domain = 1; domain < 3; domain++)
        PyMem_SetAllocator(domain, &found[domain]);
}

void clear_tracer(void)
{
    PyRefTracer_SetTracer(NULL, NULL);
}
