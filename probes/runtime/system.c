#include "runtime/system.h"

struct search {
    uintptr_t address;
    struct dl_phdr_info found;
};

static int copy_if_it_holds(struct dl_phdr_info *object, size_t size, void *context)
{
    struct search *search = context;
    const ElfW(Phdr) *end = object->dlpi_phdr + object->dlpi_phnum;

    (void)size;
    for (const ElfW(Phdr) *part = object->dlpi_phdr; part < end; part++) {
        if (part->p_type == PT_LOAD &&
            search->address - (object->dlpi_addr + part->p_vaddr) < part->p_memsz) {
            search->found = *object;
            return 1;
        }
    }
    return 0;
}

struct dl_phdr_info vmt_object_at(const void *address)
{
    struct search search = {(uintptr_t)address, {.dlpi_name = ""}};

    dl_iterate_phdr(copy_if_it_holds, &search);
    return search.found;
}
