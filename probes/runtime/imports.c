#include "runtime/imports.h"

#include <linux/futex.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "runtime/block.h"
#include "runtime/linker.h"

/* NOLINTBEGIN(performance-no-int-to-ptr) */

enum { DATA_TABLE, PLT_TABLE, TABLES }; /* of relocations */

struct walk {
    struct vmt_imports *imports;
    size_t index;     /* of the object */
    bool past_linker; /* those before it have come with the program, and share its scope */
};

struct object {
    const struct dl_phdr_info *info;
    const ElfW(Sym) * symbols;
    const char *names;
    struct {
        const ElfW(Rela) * at;
        size_t bytes;
    } tables[TABLES];
    uintptr_t relro_start, relro_end;
    bool binds_as_we_do; /* so a slot that is still to be bound would get `real` */
    bool is_loading;
};

static void read_headers(struct object *object)
{
    const struct dl_phdr_info *info = object->info;
    const uintptr_t page_mask = ~(getauxval(AT_PAGESZ) - 1);

    object->symbols = vmt_object_table(info, DT_SYMTAB);
    object->names = vmt_object_table(info, DT_STRTAB);
    object->tables[DATA_TABLE].at = vmt_object_table(info, DT_RELA);
    object->tables[DATA_TABLE].bytes = vmt_object_number(info, DT_RELASZ);
    object->tables[PLT_TABLE].at = vmt_object_table(info, DT_JMPREL);
    object->tables[PLT_TABLE].bytes = vmt_object_number(info, DT_PLTRELSZ);
    for (int i = 0; i < info->dlpi_phnum; i++) {
        const ElfW(Phdr) *part = &info->dlpi_phdr[i];

        if (part->p_type == PT_GNU_RELRO) {
            object->relro_start = (info->dlpi_addr + part->p_vaddr) & page_mask;
            object->relro_end = (info->dlpi_addr + part->p_vaddr + part->p_memsz) & page_mask;
        }
    }
}

/* The kernel adds 0 to it, or fails. */
static bool is_writable(void **slot)
{
    return syscall(SYS_futex, &(uint32_t){0}, FUTEX_WAKE_OP_PRIVATE, 0, NULL, slot,
                   FUTEX_OP(FUTEX_OP_ADD, 0, FUTEX_OP_CMP_LT, 0)) >= 0;
}

/* An object is listed before it is relocated, and its RELRO pages are protected after that. To
 * protect one early would crash the thread that is loading it. */
static void replace(struct object *object, void **slot, void *old, void *new, bool on)
{
    const size_t size = getauxval(AT_PAGESZ);
    void *page = (void *)((uintptr_t)slot & ~(size - 1));
    bool is_relro = (uintptr_t)slot >= object->relro_start && (uintptr_t)slot < object->relro_end;
    bool is_protected = is_relro && !is_writable(slot);

    if (is_relro && !is_protected && on) {
        object->is_loading = true;
        return;
    }
    if (is_protected && mprotect(page, size, PROT_READ | PROT_WRITE))
        return;
    __atomic_compare_exchange_n(slot, &old, new, false, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST);
    if (is_protected)
        mprotect(page, size, PROT_READ);
}

/* Only a slot of the PLT is bound lazily. Any other that points into its own object is a variable,
 * which has been set to a function of that object's. */
static void update_slot(const struct vmt_imports *imports, struct object *object,
                        struct vmt_import *import, void **slot, const ElfW(Sym) * symbol,
                        bool is_of_plt)
{
    const struct dl_phdr_info *info = object->info;
    void *old = __atomic_load_n(slot, __ATOMIC_RELAXED);
    bool is_imported = symbol->st_shndx == SHN_UNDEF, is_inside = vmt_object_has(info, old, PF_X);
    bool is_unbound = is_of_plt && is_imported && is_inside;
    bool has_stub = is_imported && symbol->st_value;

    /* In a program that is not position-independent, a function's address can be that of the stub
     * that jumps through this slot. The hook must not call that. */
    if (has_stub && (uintptr_t)*import->real == info->dlpi_addr + symbol->st_value) {
        if (is_inside)
            return;
        *import->real = old;
    }
    object->binds_as_we_do |= old == *import->real || old == import->hook;
    if (!imports->on && old == import->hook)
        replace(object, slot, old, *import->real, false);
    else if (imports->on &&
             (old == *import->real || (is_unbound && !has_stub && object->binds_as_we_do)))
        replace(object, slot, old, import->hook, true);
    if (*slot == import->hook && (has_stub || vmt_object_has(info, imports->own, 0)))
        import->own_slot = slot;
}

static void update_object(const struct vmt_imports *imports, struct object *object)
{
    for (size_t table = 0; table < TABLES && object->symbols && object->names; table++) {
        const ElfW(Rela) *entry = object->tables[table].at;

        for (size_t left = object->tables[table].bytes / sizeof(*entry); entry && left--; entry++) {
            const ElfW(Sym) *symbol = &object->symbols[ELF64_R_SYM(entry->r_info)];
            const char *name = object->names + symbol->st_name;
            void **slot = (void **)(object->info->dlpi_addr + entry->r_offset);

            for (size_t i = 0; name[0] && i < imports->count; i++) {
                struct vmt_import *import = &imports->items[i];

                if (name[0] == import->name[0] && strcmp(name, import->name) == 0 &&
                    (uintptr_t)slot % sizeof(*slot) == 0 &&
                    vmt_object_has(object->info, slot, PF_W))
                    update_slot(imports, object, import, slot, symbol, table == PLT_TABLE);
            }
        }
    }
}

/* No object is unloaded during this call. */
static int visit(struct dl_phdr_info *info, size_t size, void *context)
{
    struct walk *walk = context;
    struct vmt_imports *imports = walk->imports;
    struct object object = {.info = info, .binds_as_we_do = !walk->past_linker};
    bool is_linker = vmt_is_linker(info);

    (void)size;
    vmt_lock();
    if (info->dlpi_subs != imports->unloads)
        imports->done = 0;
    imports->unloads = info->dlpi_subs;
    if (walk->index >= imports->done && !is_linker) {
        bool was_known = object.binds_as_we_do;

        read_headers(&object);
        object.is_loading = imports->on && object.relro_start < object.relro_end &&
                            is_writable((void **)object.relro_start);
        update_object(imports, &object);
        if (object.binds_as_we_do != was_known)
            update_object(imports, &object);
    }
    imports->done += walk->index == imports->done && !object.is_loading;
    vmt_unlock();
    walk->index++;
    walk->past_linker |= is_linker;
    return 0;
}

bool vmt_imports_update(struct vmt_imports *imports)
{
    /* A linker that was run as the program does not say where it is. */
    struct walk walk = {.imports = imports, .past_linker = !getauxval(AT_BASE)};

    return vmt_linker_try_walk(visit, &walk);
}

/* NOLINTEND(performance-no-int-to-ptr) */
