#include "runtime/memory.h"

#include <errno.h>
#include <sys/mman.h>

#define ALLOWANCE (256L << 10) /* bytes that one look at the headroom is good for */
#define REFUSALS 4096L         /* requests that one failed look answers */

/* Above 0, the bytes that may still be taken; below, the requests that are still to be refused.
 * Threads may race for it, which only makes a look come early or late. */
static long credit;

static void *map(size_t size)
{
    int saved_errno = errno;
    void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    errno = saved_errno;
    return memory == MAP_FAILED ? NULL : memory;
}

void vmt_unmap(void *memory, size_t size)
{
    int saved_errno = errno;

    if (memory)
        munmap(memory, size);
    errno = saved_errno;
}

/* Pages that are never touched cost nothing, but every limit on mappings counts them. */
static bool could_map(size_t size)
{
    void *trial = map(size);

    vmt_unmap(trial, size);
    return trial;
}

bool vmt_may_take(size_t size)
{
    long left = __atomic_load_n(&credit, __ATOMIC_RELAXED);
    bool may = left >= 0 && ((size_t)left >= size || could_map(size + ALLOWANCE + VMT_HEADROOM));

    if (may)
        left = (size_t)left >= size ? left - (long)size : ALLOWANCE;
    else if (left < 0)
        left++;
    else if (size <= ALLOWANCE) /* no room for a large one says nothing about small ones */
        left = -REFUSALS;
    __atomic_store_n(&credit, left, __ATOMIC_RELAXED);
    return may;
}

void *vmt_map(size_t size)
{
    return vmt_may_take(size) ? map(size) : NULL;
}

void vmt_forget_room(void)
{
    __atomic_store_n(&credit, 0, __ATOMIC_RELAXED);
}
