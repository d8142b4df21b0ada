/* The unwinder reads CPython's structures from outside. This part finds out whether a process runs
 * CPython, and where that CPython keeps what we read.
 *
 * The files of this folder know nothing of the kernel. Whoever includes them has defined:
 *
 *   peek(into, size, address)       reads the process's memory, and says whether it could
 *   peek_text(into, size, address)  reads up to a NUL, and gives the size with it
 *   ask_for(address, size)          for memory that may be a file's, and so absent until it is used
 *   send_piece(piece, size)         hands on a piece of a code object, and says whether it could
 *   version_offsets                 the offsets of each struct vmt_version */
#ifndef UNWIND_PYTHON_H
#define UNWIND_PYTHON_H

#include "event_records.h"
#include "unwind/constants.h"
#include "unwind/symbols.h"

#define DEBUG_COOKIE 0x7970677562656478ULL /* "xdebugpy" */

struct python_search {
    struct cpython python;
    struct symbol_search symbols;
};

static __always_inline __u32 minor_of(const struct cpython *python)
{
    return python->version >> 16 & 0xFF;
}

/* Before 3.11 a frame is an object on the heap, and each has its own call of the eval loop. */
static __always_inline bool has_frame_objects(const struct cpython *python)
{
    return minor_of(python) < 11;
}

/* Their frames point at the last code unit that has been read, which may be a cache. */
static __always_inline bool can_point_into_caches(const struct cpython *python)
{
    return minor_of(python) == 11 || minor_of(python) == 12;
}

static long read_offset(__u32 index, struct python_search **context)
{
    struct python_search *search = *context;
    struct cpython *python = &search->python;
    __u64 version = minor_of(python) - VMT_OLDEST_MINOR, field = index, listed = 0;
    const volatile struct vmt_offset *offset;

    barrier_var(version);
    barrier_var(field);
    if (version >= VMT_VERSION_COUNT || field >= VMT_PYTHON_FIELDS)
        return 1;
    offset = &version_offsets[version][field];
    if (offset->listed_at)
        LOOK(&search->symbols, listed, python->runtime + offset->listed_at);
    python->offsets[field] = listed + offset->added;
    return 0;
}

static __always_inline enum python_verdict read_runtime(struct python_search *search)
{
    struct symbol_search *symbols = &search->symbols;
    struct cpython *python = &search->python;
    struct {
        __u64 cookie, version, is_free_threaded;
    } start;

    python->runtime = symbols->addresses[SYMBOL_RUNTIME];
    python->code_type = symbols->addresses[SYMBOL_CODE_TYPE];
    python->counting_start = symbols->addresses[SYMBOL_START];
    python->counting_end = symbols->addresses[SYMBOL_END];
    python->regions = symbols->addresses[SYMBOL_REGIONS];
    if (!python->runtime || !python->code_type || !LOOK(symbols, start, python->runtime))
        return NOT_PYTHON;
    if (start.cookie != DEBUG_COOKIE) {
        start.version = start.is_free_threaded = 0;
        if (symbols->addresses[SYMBOL_VERSION])
            LOOK(symbols, start.version, symbols->addresses[SYMBOL_VERSION]);
        else if (symbols->addresses[SYMBOL_SINCE_3_9])
            start.version = VMT_VERSION_OF(symbols->addresses[SYMBOL_SINCE_3_10] ? 10 : 9);
    }
    python->version = start.version;
    python->is_free_threaded = start.is_free_threaded;
    if (!vmt_version_is_readable(python->version))
        return UNREADABLE_PYTHON;
    bpf_loop(VMT_PYTHON_FIELDS, read_offset, &search, 0);
    return PYTHON;
}

/* Fills in `search->python`, and returns the verdict. The arguments are find_symbols()'s. */
__noinline int find_python(struct python_search *search, __u64 headers, __u64 running)
{
    enum python_verdict verdict;

    if (!search)
        return UNDECIDED;
    __builtin_memset(&search->python, 0, sizeof(search->python));
    find_symbols(&search->symbols, headers, running);
    verdict = read_runtime(search);
    if (!search->symbols.absent)
        return verdict;
    ask_for(search->symbols.absent, TABLES_BYTES);
    return UNDECIDED;
}

#endif
