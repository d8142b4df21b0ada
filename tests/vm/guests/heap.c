/* A library that takes memory from the C library. With -DOWN_MALLOC it replaces that allocator,
 * with one whose blocks glibc's free() would abort on. */
#include <dlfcn.h>
#include <malloc.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#ifdef OWN_MALLOC
void *__libc_memalign(size_t alignment, size_t size);
void __libc_free(void *memory);

struct header {
    void *start;
    size_t size;
};

void *memalign(size_t alignment, size_t size)
{
    size_t room = alignment > sizeof(struct header) ? alignment : sizeof(struct header);
    char *start = __libc_memalign(room, room + size);

    ((struct header *)(start + room))[-1] = (struct header){start, size};
    return start + room;
}

void *aligned_alloc(size_t alignment, size_t size) __attribute__((alias("memalign")));

int posix_memalign(void **memory, size_t alignment, size_t size)
{
    return !(*memory = memalign(alignment, size));
}

void *malloc(size_t size)
{
    return memalign(1, size);
}

void *calloc(size_t count, size_t size)
{
    return memset(memalign(1, count * size), 0, count * size);
}

void free(void *memory)
{
    if (memory)
        __libc_free(((struct header *)memory)[-1].start);
}

void *realloc(void *old, size_t size)
{
    size_t had = old ? ((struct header *)old)[-1].size : 0;
    void *memory = memcpy(memalign(1, size), old, had < size ? had : size);

    free(old);
    return memory;
}
#else
#define BLOCK 1024
#define BLOCKS 8000

void *keep(void *how);
void keep_in_thread(void);
void start_churning(void);
void *load_neighbour(void);
void choose_pool(void);
int has_pool(void);
int is_hooked(void);

static void (*volatile stored_free)(void *) = free;

static void *take(int how)
{
    void *memory;

    switch (how) {
    case 0:
        return malloc(BLOCK);
    case 1:
        return calloc(BLOCK / 8, 8);
    case 2:
        return realloc(malloc(1), BLOCK);
    case 3:
        return posix_memalign(&memory, 64, BLOCK) ? NULL : memory;
    case 4:
        return aligned_alloc(64, BLOCK);
    default:
        return memalign(64, BLOCK);
    }
}

/* Keeps BLOCKS, and frees as many. */
void *keep(void *how)
{
    for (int i = 0; i < BLOCKS; i++) {
        take((int)(size_t)how);
        (i % 2 ? free : stored_free)(take((int)(size_t)how));
    }
    return NULL;
}

void keep_in_thread(void)
{
    pthread_t thread;

    pthread_create(&thread, NULL, keep, NULL);
    pthread_join(thread, NULL);
}

/* Frees what another such thread has taken. */
static void *churn(void *unused)
{
    static void *blocks[64];

    for (unsigned i = 0;; i++)
        free(__atomic_exchange_n(&blocks[i % 64], realloc(take(i % 6), i % 50000 + 1),
                                 __ATOMIC_SEQ_CST));
    return unused;
}

void start_churning(void)
{
    pthread_t thread;

    pthread_create(&thread, NULL, churn, NULL);
}

/* It is found only by this library's own search path. */
void *load_neighbour(void)
{
    void *handle = dlopen("libneighbour.so", RTLD_NOW);

    return handle;
}

/* As in libxml2, a pointer that starts as malloc() and can be set to the library's own pool. */
static void *(*volatile chosen_malloc)(size_t) = malloc;

static void *from_pool(size_t size)
{
    (void)size;
    return NULL;
}

void choose_pool(void)
{
    chosen_malloc = from_pool;
}

int has_pool(void)
{
    return chosen_malloc == from_pool;
}

int is_hooked(void)
{
    return (void *)malloc != dlsym(RTLD_DEFAULT, "malloc") ||
           (void *)stored_free != dlsym(RTLD_DEFAULT, "free");
}
#endif
