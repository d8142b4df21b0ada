#include "runtime/linker.h"

#include <pthread.h>
#include <sys/auxv.h>

static pthread_mutex_t *lock; /* NULL if it is not known. musl holds none during a visit. */
static unsigned walks;        /* that may have it */

bool vmt_is_linker(const struct dl_phdr_info *object)
{
    return object->dlpi_addr && object->dlpi_addr == getauxval(AT_BASE);
}

#ifdef __GLIBC__
static int count_holds(struct dl_phdr_info *object, size_t size, void *mutex)
{
    (void)object, (void)size;
    return (int)((pthread_mutex_t *)mutex)->__data.__count;
}

/* During a walk: we hold it, and a second walk holds it once more. */
static bool is_the_lock(pthread_mutex_t *mutex)
{
    return mutex->__data.__kind == PTHREAD_MUTEX_RECURSIVE &&
           mutex->__data.__owner == (int)vmt_own_tid() &&
           dl_iterate_phdr(count_holds, mutex) == (int)mutex->__data.__count + 1;
}

static int search(struct dl_phdr_info *object, size_t size, void *unused)
{
    (void)size, (void)unused;
    for (int i = 0; vmt_is_linker(object) && i < object->dlpi_phnum; i++) {
        const ElfW(Phdr) *part = &object->dlpi_phdr[i];
        uintptr_t start = object->dlpi_addr + part->p_vaddr, end = start + part->p_memsz;

        if (part->p_type != PT_LOAD || !(part->p_flags & PF_W))
            continue;
        for (uintptr_t at = start & -sizeof(void *); !lock && at + sizeof(pthread_mutex_t) <= end;
             at += sizeof(void *)) {
            pthread_mutex_t *mutex = (void *)at; /* NOLINT(performance-no-int-to-ptr) */

            lock = is_the_lock(mutex) ? mutex : NULL;
        }
    }
    return lock != NULL;
}

/* glibc does not export it. Waiting is safe now, since loading us has just taken it too. */
__attribute__((constructor)) static void find_lock(void)
{
    dl_iterate_phdr(search, NULL);
}
#endif

bool vmt_linker_try_walk(vmt_object_visitor *visit, void *context)
{
    bool is_free;

    __atomic_add_fetch(&walks, 1, __ATOMIC_SEQ_CST);
    is_free = !lock || pthread_mutex_trylock(lock) == 0;
    if (is_free)
        dl_iterate_phdr(visit, context);
    if (is_free && lock)
        pthread_mutex_unlock(lock);
    __atomic_sub_fetch(&walks, 1, __ATOMIC_SEQ_CST);
    return is_free;
}

void vmt_linker_after_fork(void)
{
#ifdef __GLIBC__
    if (lock && walks)
        *lock = (pthread_mutex_t)PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
#endif
    walks = 0;
}
