#include "runtime/malloc_hooks.h"

#include <dlfcn.h>
#include <errno.h>
#include <malloc.h>
#include <pthread.h>
#include <stdlib.h>

#include <vmtally/array.h>

#include "runtime/heap.h"
#include "runtime/host.h"
#include "runtime/imports.h"
#include "runtime/linker.h"

#define HOOKED(X)                                                                                  \
    X(free) X(malloc) X(calloc) X(realloc) X(posix_memalign) X(aligned_alloc) X(memalign) X(dlopen)

/* It is filled in later, since slots with a relocation are what gets changed. */
#define AS_FIELD(name) __typeof__(name) *name;
static struct {
    HOOKED(AS_FIELD)
} real;

static void hook_free(void *memory)
{
    vmt_heap_free(memory);
    real.free(memory);
}

static __attribute__((noinline)) void *malloc_candidate(size_t size)
{
    struct vmt_allocation allocation;

    vmt_heap_enter(&allocation, size);
    return vmt_heap_leave(&allocation, real.malloc(size));
}

static void *hook_malloc(size_t size)
{
    return vmt_heap_passes(size) ? real.malloc(size) : malloc_candidate(size);
}

/* The product overflows only if the call fails. */
static void *hook_calloc(size_t count, size_t size)
{
    struct vmt_allocation allocation;

    vmt_heap_enter(&allocation, count * size);
    return vmt_heap_leave(&allocation, real.calloc(count, size));
}

static void *hook_realloc(void *old, size_t size)
{
    struct vmt_allocation allocation;

    vmt_heap_enter_resize(&allocation, old, size);
    return vmt_heap_leave_resize(&allocation, old, real.realloc(old, size));
}

static int hook_posix_memalign(void **memory, size_t alignment, size_t size)
{
    struct vmt_allocation allocation;
    int err;

    vmt_heap_enter(&allocation, size);
    err = real.posix_memalign(memory, alignment, size);
    vmt_heap_leave(&allocation, err ? NULL : *memory);
    return err;
}

static void *hook_aligned_alloc(size_t alignment, size_t size)
{
    struct vmt_allocation allocation;

    vmt_heap_enter(&allocation, size);
    return vmt_heap_leave(&allocation, real.aligned_alloc(alignment, size));
}

static void *hook_memalign(size_t alignment, size_t size)
{
    struct vmt_allocation allocation;

    vmt_heap_enter(&allocation, size);
    return vmt_heap_leave(&allocation, real.memalign(alignment, size));
}

static bool update_imports(void);

/* dlopen() searches the paths of whoever has called it, so this must end in a jump, however it is
 * compiled. */
#ifdef __clang__
#define AS_JUMP __attribute__((musttail))
#else
#define AS_JUMP
__attribute__((optimize("O2", "optimize-sibling-calls"), no_profile_instrument_function))
#endif
static void *hook_dlopen(const char *path, int flags)
{
    vmt_heap_call_soon(update_imports);
    AS_JUMP return real.dlopen(path, flags);
}

#define AS_IMPORT(name) {#name, (void *)hook_##name, (void **)&real.name, NULL},
static struct vmt_import hooked[] = {HOOKED(AS_IMPORT)};
static struct vmt_imports imports = {hooked, ARRAY_LENGTH(hooked)};
static bool is_wanted;
static unsigned updates; /* that are under way */

static bool update_imports(void)
{
    int saved_errno = errno;
    bool is_done = vmt_imports_update(&imports);

    errno = saved_errno;
    return is_done;
}

#define AS_ASSIGNMENT(name) real.name = name;

static void begin(void)
{
    void *aligned = NULL;

    HOOKED(AS_ASSIGNMENT)
    __asm__("" ::: "memory"); /* or the compiler would drop these calls, which bind the slots */
    real.free(real.realloc(real.malloc(1), 2));
    real.free(real.calloc(1, 1));
    real.free(real.aligned_alloc(sizeof(aligned), sizeof(aligned)));
    real.free(real.memalign(sizeof(aligned), 1));
    if (real.posix_memalign(&aligned, sizeof(aligned), 1) == 0)
        real.free(aligned);
    real.dlopen(NULL, RTLD_LAZY);
    imports.own = vmt_host_cpython();
    pthread_atfork(vmt_lock_avoid, vmt_lock_allow, vmt_lock_allow);
    pthread_atfork(NULL, NULL, vmt_linker_after_fork);
}

void vmt_malloc_hooks_want(bool on)
{
    __atomic_store_n(&is_wanted, on, __ATOMIC_RELAXED);
}

void vmt_malloc_hooks_update(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    int saved_errno = errno;

    if (__atomic_load_n(&is_wanted, __ATOMIC_RELAXED) !=
        __atomic_load_n(&imports.on, __ATOMIC_RELAXED)) {
        pthread_once(&once, begin);
        vmt_lock();
        imports.on = is_wanted;
        imports.done = 0;
        updates++;
        vmt_unlock();
        if (!update_imports())
            vmt_heap_call_soon(update_imports);
        vmt_lock();
        updates--;
        vmt_unlock();
    }
    vmt_malloc_hooks_check();
    errno = saved_errno;
}

/* Without CPython's free(), every sample would seem to leak. */
static bool has_free(void)
{
    return hooked[0].own_slot && *hooked[0].own_slot == hook_free;
}

void vmt_malloc_hooks_check(void)
{
    if (!__atomic_load_n(&imports.on, __ATOMIC_RELAXED))
        return;
    if (!vmt_lock_is_mine())
        update_imports();
    if (has_free())
        return;
    vmt_lock();
    if (is_wanted && imports.on && !updates && !has_free()) {
        vmt_block_note_disturbance(VMT_WANTS_OF(VMT_WANT(MEMORY)));
        vmt_samples_use(NULL);
    }
    vmt_unlock();
}
