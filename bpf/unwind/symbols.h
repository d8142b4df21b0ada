/* Finds CPython's exported symbols in a process, as its dynamic linker would. No file is
 * opened, so a process may be stripped, be in a container, or end at once. */
#ifndef UNWIND_SYMBOLS_H
#define UNWIND_SYMBOLS_H

#include <linux/elf.h>

#include <vmtally/wakeup.h>

#define GNU_HASH_TAG 0x6ffffef5
#define HEADERS_LIMIT 64
#define TAGS_LIMIT 1024
#define LIBRARIES_LIMIT 4096
#define CHAIN_LIMIT 256
#define LIBRARY_NAME_SIZE 512
#define PAGE_BYTES 4096
#define TABLES_BYTES (128 << 10) /* from CPython's ELF header to the end of its symbols */

enum symbol {
    SYMBOL_RUNTIME,
    SYMBOL_CODE_TYPE,
    SYMBOL_VERSION,
    SYMBOL_SINCE_3_9,
    SYMBOL_SINCE_3_10,
    SYMBOL_START,
    SYMBOL_END,
    SYMBOL_REGIONS,
    SYMBOL_GLIBC_DEBUG,
    SYMBOL_MUSL_DEBUG,
    SYMBOLS
};

/* The GNU hashes of their names. Without `volatile`, clang 14 describes 32 bytes wrongly in BTF. */
static const volatile __u32 symbol_hashes[SYMBOLS] = {
    0x88b5a111, /* _PyRuntime */
    0x72bde1ca, /* PyCode_Type */
    0x0433d953, /* Py_Version */
    0xceefe27b, /* PyCMethod_New */
    0x5252bc34, /* Py_NewRef */
    0xc8aa2f9e, /* _PyVmtally_CodeStart */
    0xdc376627, /* _PyVmtally_CodeEnd */
    0x47c68cec, /* _PyVmtally_Regions */
    0x5475103c, /* _r_debug */
    0x4e699bb4, /* _dl_debug_addr */
};

/* The start of struct link_map, which <link.h> makes public. */
struct library {
    __u64 bias;
    __u64 name;
    __u64 dynamic;
    __u64 next;
};

/* A loop's step is given only the address of this, so that the verifier does not follow each of its
 * values through the loop. */
struct symbol_search {
    __u64 addresses[SYMBOLS];
    __u64 absent; /* an address that could not be read, which leaves the answer open */

    __u64 running; /* the address of the thread's machine code */
    __u64 headers;
    __u64 debug; /* struct r_debug */
    struct library library;
    __u64 hashes;
    __u64 symbols;
    __u64 chain;
    __u32 index;
    __u32 symbol;
    char name[LIBRARY_NAME_SIZE];
    bool is_likely;   /* to hold CPython, so that its tables are worth asking for */
    bool wants_agent; /* given: go on until its symbol is found too */
};

static __always_inline bool look(struct symbol_search *search, void *into, __u32 size,
                                 __u64 address)
{
    if (peek(into, size, address))
        return true;
    search->absent = search->absent ?: address;
    return false;
}

#define PEEK(variable, address) peek(&(variable), sizeof(variable), address)
#define LOOK(search, variable, address) look(search, &(variable), sizeof(variable), address)

static long read_header(__u32 index, struct symbol_search **context)
{
    struct symbol_search *search = *context;
    Elf64_Phdr header;

    if (!LOOK(search, header, search->headers + index * sizeof(header)))
        return 1;
    if (header.p_type == PT_PHDR)
        search->library.bias = search->headers - header.p_vaddr;
    if (header.p_type == PT_DYNAMIC)
        search->library.dynamic = search->library.bias + header.p_vaddr;
    return header.p_type == PT_DYNAMIC;
}

static long read_tag(__u32 index, struct symbol_search **context)
{
    struct symbol_search *search = *context;
    __u64 bias = search->library.bias, address;
    Elf64_Dyn tag;

    if (!LOOK(search, tag, search->library.dynamic + index * sizeof(tag)))
        return 1;
    /* glibc adds the bias in place, and musl does not. */
    address = tag.d_un.d_ptr < bias ? bias + tag.d_un.d_ptr : tag.d_un.d_ptr;
    if (tag.d_tag == GNU_HASH_TAG)
        search->hashes = address;
    else if (tag.d_tag == DT_SYMTAB)
        search->symbols = address;
    else if (tag.d_tag == DT_DEBUG)
        search->debug = tag.d_un.d_ptr;
    return tag.d_tag == DT_NULL;
}

/* Names are not compared: a program passes for CPython only if two hashes of 31 bits agree. */
static long try_symbol(__u32 step, struct symbol_search **context)
{
    struct symbol_search *search = *context;
    __u64 index = (__u64)search->index + step, wanted = search->symbol;
    Elf64_Sym symbol;
    __u32 hash;

    if (wanted >= SYMBOLS || !LOOK(search, hash, search->chain + index * sizeof(hash)))
        return 1;
    if ((hash | 1) != (symbol_hashes[wanted] | 1))
        return hash & 1;
    if (LOOK(search, symbol, search->symbols + index * sizeof(symbol)) && symbol.st_shndx)
        search->addresses[wanted] = search->library.bias + symbol.st_value;
    return 1;
}

/* The first definition counts, as an executable may hold a copy of its library's variable. */
__noinline int search_library(struct symbol_search *search)
{
    struct {
        __u32 buckets, first_symbol, filter_words;
    } table;
    __u64 buckets;

    if (!search)
        return 0;
    search->hashes = 0;
    bpf_loop(TAGS_LIMIT, read_tag, &search, 0);
    if (!search->hashes || !LOOK(search, table, search->hashes) || !table.buckets)
        return 0;
    buckets = search->hashes + 16 + table.filter_words * sizeof(__u64);
    search->chain = buckets + ((__u64)table.buckets - table.first_symbol) * sizeof(__u32);
#pragma unroll
    for (int i = 0; i < SYMBOLS; i++) {
        search->symbol = i;
        if (!search->addresses[i] &&
            LOOK(search, search->index, buckets + symbol_hashes[i] % table.buckets * 4ULL) &&
            search->index)
            bpf_loop(CHAIN_LIMIT, try_symbol, &search, 0);
    }
    return 0;
}

static long match_name(__u32 at, struct symbol_search **context)
{
    static const char stem[] = "libpython";
    struct symbol_search *search = *context;
    __u64 start = at;

    barrier_var(start);
    if (start > LIBRARY_NAME_SIZE - sizeof(stem))
        return 1;
#pragma unroll
    for (unsigned i = 0; i < sizeof(stem) - 1; i++) {
        if (search->name[start + i] != stem[i])
            return 0;
    }
    search->is_likely = true;
    return 1;
}

static __always_inline bool has_all_symbols(const struct symbol_search *search)
{
    return search->addresses[SYMBOL_RUNTIME] && search->addresses[SYMBOL_CODE_TYPE] &&
           search->addresses[SYMBOL_SINCE_3_9] &&
           (!search->wants_agent || search->addresses[SYMBOL_REGIONS]);
}

/* `size` is that of the library's name, with its NUL. */
static __always_inline bool is_named_agent(const struct symbol_search *search, long size)
{
    static const char agent[] = VMT_AGENT_FILE;
    __u64 start = size - sizeof(agent);
    char difference = 0;

    barrier_var(start);
    if (start > LIBRARY_NAME_SIZE - sizeof(agent))
        return false;
#pragma unroll
    for (unsigned i = 0; i < sizeof(agent) - 1; i++)
        difference |= search->name[start + i] ^ agent[i];
    return !difference;
}

/* Searches the program, a libpython and the library that the thread is in. The others are left
 * alone, as their tables are seldom in memory. */
static long try_library(__u32 step, struct symbol_search **context)
{
    struct symbol_search *search = *context;
    long size;

    if (!search->library.next || !LOOK(search, search->library, search->library.next))
        return 1;
    size = peek_text(search->name, sizeof(search->name), search->library.name);
    search->is_likely = !step || (search->wants_agent && is_named_agent(search, size));
    if (size > 0)
        bpf_loop(size, match_name, context, 0);
    if (search->is_likely ||
        (search->library.bias <= search->running && search->running < search->library.dynamic))
        search_library(search);
    if (!search->is_likely)
        search->absent = 0;
    return search->absent || has_all_symbols(search);
}

/* Fills in `addresses` and `absent`. `headers` is the program's AT_PHDR, and `running` the address
 * of a thread's machine code, or 0. */
__noinline int find_symbols(struct symbol_search *search, __u64 headers, __u64 running)
{
    if (!search)
        return 0;
    __builtin_memset(search, 0, offsetof(struct symbol_search, name));
    search->running = running;
    search->headers = headers;
    search->library.bias = search->headers & -PAGE_BYTES; /* if it has no PT_PHDR, as ld.so */
    if (search->headers)
        bpf_loop(HEADERS_LIMIT, read_header, &search, 0);
    if (search->library.dynamic)
        search_library(search);
    if (search->absent || has_all_symbols(search))
        return 0;
    /* After `ld.so python`, the kernel knows only of the dynamic linker, which has no DT_DEBUG. */
    search->debug = search->debug ?: search->addresses[SYMBOL_GLIBC_DEBUG];
    if (!search->debug && search->addresses[SYMBOL_MUSL_DEBUG])
        LOOK(search, search->debug, search->addresses[SYMBOL_MUSL_DEBUG]);
    /* struct r_debug has an int, and then the first library. */
    if (search->debug && LOOK(search, search->library.next, search->debug + 8))
        bpf_loop(LIBRARIES_LIMIT, try_library, &search, 0);
    return 0;
}

#endif
