#include "runtime/system.h"

#include <pthread.h>

/* A thread's clock is named after it, and asking for that takes no system call. */
uint32_t vmt_own_tid(void)
{
    clockid_t clock;

    return pthread_getcpuclockid(pthread_self(), &clock) ? 0 : ~(uint32_t)clock >> 3;
}

bool vmt_object_has(const struct dl_phdr_info *object, const void *address, unsigned flags)
{
    const ElfW(Phdr) *end = object->dlpi_phdr + object->dlpi_phnum;

    for (const ElfW(Phdr) *part = object->dlpi_phdr; part < end; part++) {
        if (part->p_type == PT_LOAD && (part->p_flags & flags) == flags &&
            (uintptr_t)address - (object->dlpi_addr + part->p_vaddr) < part->p_memsz)
            return true;
    }
    return false;
}

/* NOLINTBEGIN(performance-no-int-to-ptr) */
uintptr_t vmt_object_number(const struct dl_phdr_info *object, int tag)
{
    const ElfW(Dyn) *entry = NULL;

    for (int i = 0; i < object->dlpi_phnum; i++) {
        if (object->dlpi_phdr[i].p_type == PT_DYNAMIC)
            entry = (const void *)(object->dlpi_addr + object->dlpi_phdr[i].p_vaddr);
    }
    for (; entry && entry->d_tag != DT_NULL; entry++) {
        if (entry->d_tag == tag)
            return entry->d_un.d_val;
    }
    return 0;
}

const void *vmt_object_table(const struct dl_phdr_info *object, int tag)
{
    uintptr_t table = vmt_object_number(object, tag);

    /* Only some linkers relocate the entries. */
    return (const void *)(table && table < object->dlpi_addr ? table + object->dlpi_addr : table);
}
/* NOLINTEND(performance-no-int-to-ptr) */

struct search {
    const void *address;
    struct dl_phdr_info found;
};

static int copy_if_it_holds(struct dl_phdr_info *object, size_t size, void *context)
{
    struct search *search = context;

    (void)size;
    if (!vmt_object_has(object, search->address, 0))
        return 0;
    search->found = *object;
    return 1;
}

struct dl_phdr_info vmt_object_at(const void *address)
{
    struct search search = {address, {.dlpi_name = ""}};

    dl_iterate_phdr(copy_if_it_holds, &search);
    return search.found;
}
