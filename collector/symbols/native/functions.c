#include "symbols/native/functions.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/array.h"
#include "base/text.h"
#include "elf/file.h"

#define DEBUG_FILES "/usr/lib/debug/.build-id/"
#define BUILD_ID_SIZE 129
#define RUST_HASH_DIGITS 16

/* NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c): of the C++ ABI */
char *__cxa_demangle(const char *name, char *room, size_t *size, int *status);

struct function {
    uint64_t start;
    uint64_t size;
    const char *name;
};

/* Of several names for one function, the plainest comes last. */
static int compare_functions(const void *left, const void *right)
{
    const struct function *a = left, *b = right;

    return COMPARE(a->start, b->start) ?: COMPARE(a->size, b->size)
           ?: COMPARE(strspn(b->name, "_"), strspn(a->name, "_"))
           ?: COMPARE(strcspn(b->name, "@"), strcspn(a->name, "@")) ?: strcmp(b->name, a->name);
}

static Elf_Scn *find_table(Elf *elf, uint32_t type, GElf_Shdr *header)
{
    Elf_Scn *section = NULL;

    while ((section = elf_nextscn(elf, section)) && gelf_getshdr(section, header)) {
        if (header->sh_type == type)
            return section;
    }
    return NULL;
}

static bool read_table(struct functions *functions, Elf *elf, uint32_t type)
{
    GElf_Shdr header = {0};
    Elf_Data *data = elf_getdata(find_table(elf, type, &header), NULL);
    size_t count = data ? data->d_size / sizeof(Elf64_Sym) : 0;
    GElf_Sym symbol;

    if (!count || !(functions->by_address = calloc(count, sizeof(struct function))))
        return false;
    for (size_t i = 0; i < count && gelf_getsym(data, (int)i, &symbol); i++) {
        const char *name = GELF_ST_TYPE(symbol.st_info) == STT_FUNC && symbol.st_shndx != SHN_UNDEF
                               ? elf_strptr(elf, header.sh_link, symbol.st_name)
                               : NULL;

        if (!name || !name[0])
            continue;
        functions->has_eval_loop |= strcmp(name, EVAL_LOOP) == 0;
        functions->by_address[functions->count++] =
            (struct function){symbol.st_value, MAX(symbol.st_size, 1), name};
    }
    qsort(functions->by_address, functions->count, sizeof(struct function), compare_functions);
    return true;
}

/* Where a distribution's debug packages put the symbols that it has stripped. */
static Elf *open_debug_file(Elf *elf)
{
    char id[BUILD_ID_SIZE], path[sizeof(DEBUG_FILES "/.debug") + BUILD_ID_SIZE];
    Elf *debug;
    int fd;

    elf_build_id(elf, id, sizeof(id));
    if (!id[0])
        return NULL;
    snprintf(path, sizeof(path), DEBUG_FILES "%.2s/%s.debug", id, id + 2);
    fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return NULL;
    debug = elf_begin(fd, ELF_C_READ_MMAP, NULL);
    elf_cntl(debug, ELF_C_FDDONE);
    close(fd);
    return debug;
}

void functions_read(struct functions *functions, Elf *elf)
{
    *functions = (struct functions){0};
    if (read_table(functions, elf, SHT_SYMTAB))
        return;
    functions->debug = open_debug_file(elf);
    if (!read_table(functions, functions->debug, SHT_SYMTAB))
        read_table(functions, elf, SHT_DYNSYM);
}

void functions_release(struct functions *functions)
{
    free(functions->by_address);
    elf_end(functions->debug);
}

/* A compiler's copies and parts of a function go by its name, as do its versions. */
static void drop_suffixes(char *symbol)
{
    static const char *const suffixes[] = {"@",          ".cold",     ".part.", ".isra.",
                                           ".constprop", ".lto_priv", ".llvm.", ".localalias",
                                           ".warm",      ".org."};

    for (size_t i = 0; i < ARRAY_LENGTH(suffixes); i++) {
        char *suffix = strstr(symbol + 1, suffixes[i]);

        if (suffix)
            *suffix = '\0';
    }
}

/* Leaves out C++'s parameters, and the hash that ends a name of Rust's. */
static void drop_signature(char *name)
{
    char *hash = strrchr(name, ':'), *at = strrchr(name, ')');

    if (hash && hash > name && hash[1] == 'h' && strlen(hash + 2) == RUST_HASH_DIGITS &&
        strspn(hash + 2, "0123456789abcdef") == RUST_HASH_DIGITS) {
        hash[-1] = '\0';
        return;
    }
    if (!at || (hash && hash > at))
        return;
    for (int open = 0; at > name; at--) {
        open += (*at == ')') - (*at == '(');
        if (!open) {
            *at = '\0';
            return;
        }
    }
}

static bool spell(const char *symbol, char name[FUNCTION_NAME_SIZE])
{
    char *plain = strdup(symbol), *demangled = NULL, *shown;

    if (!plain)
        return false;
    drop_suffixes(plain);
    if (text_starts_with(plain, "_Z") && (demangled = __cxa_demangle(plain, NULL, NULL, NULL)))
        drop_signature(demangled);
    shown = demangled ?: plain;
    text_shorten(shown, FUNCTION_NAME_SIZE - 1);
    snprintf(name, FUNCTION_NAME_SIZE, "%s", shown);
    free(demangled);
    free(plain);
    return true;
}

bool functions_name(const struct functions *functions, uint64_t address,
                    char name[FUNCTION_NAME_SIZE])
{
    const struct function *last = NULL;

    for (size_t low = 0, high = functions->count; low < high;) {
        size_t middle = (low + high) / 2;

        if (functions->by_address[middle].start > address) {
            high = middle;
        } else {
            last = &functions->by_address[middle];
            low = middle + 1;
        }
    }
    return last && address - last->start < last->size && spell(last->name, name);
}
