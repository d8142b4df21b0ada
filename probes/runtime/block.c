#include "Python.h"

#include "block.h"
#include "text.h"

#include <pthread.h>
#include <stddef.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/resource.h>

#define SMALLEST_BLOCK (1U << 20)

__attribute__((
    used, section(VMT_ANCHOR_SECTION))) struct vmt_block *_PyVmtally_block;

// Stands in for a block that cannot be mapped. It has no room for a record,
// but tells any reader, whenever it comes, that counts are being lost. BPF
// reads whole pages.
static union {
    struct vmt_block block;
    char page[4096];
} stand_in;

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

static struct {
    uint32_t capacity;
    uint32_t writable;
    uint32_t row_bytes;
    // An open-addressed set of the offsets of the interned records.
    uint32_t *index;
    uint32_t index_size;
    uint32_t interned;
} space;

void
_PyVmtally_Lock(void)
{
    pthread_mutex_lock(&mutex);
}

void
_PyVmtally_Unlock(void)
{
    pthread_mutex_unlock(&mutex);
}

static void
choose_nonce(struct vmt_block *block)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    block->born_ns = now.tv_sec * 1000000000ULL + now.tv_nsec;

    uint64_t nonce;
    if (getrandom(&nonce, sizeof(nonce), GRND_NONBLOCK) != sizeof(nonce)) {
        nonce = block->born_ns ^ (uint64_t)getpid() << 40;
    }
    __atomic_store_n(&block->nonce, nonce | 1, __ATOMIC_RELEASE);
}

// Address space that is limited belongs to the program: take little of it.
static uint32_t
choose_capacity(void)
{
    struct rlimit limit = {RLIM_INFINITY};
    uint32_t capacity = VMT_BLOCK_LIMIT;
    (void)getrlimit(RLIMIT_AS, &limit);
    while (capacity > SMALLEST_BLOCK && capacity > limit.rlim_cur / 256) {
        capacity /= 2;
    }
    return capacity;
}

// The rest of the block is only reserved, and counts against no commit limit.
static int
make_writable(struct vmt_block *block, uint32_t size)
{
    if (size <= space.writable) {
        return 0;
    }
    size = _Py_SIZE_ROUND_UP(size, 1U << 16);
    if (size > space.capacity ||
        mprotect(block, size, PROT_READ | PROT_WRITE) < 0) {
        return -1;
    }
    space.writable = size;
    return 0;
}

static struct vmt_block *
map_block(void)
{
    space.capacity = choose_capacity();
    struct vmt_block *block = mmap(NULL, space.capacity, PROT_NONE,
                                   MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (block == MAP_FAILED) {
        return NULL;
    }
    if (make_writable(block, sizeof(*block)) < 0) {
        munmap(block, space.capacity);
        return NULL;
    }
    // Most blocks use three pages.
    (void)madvise(block, space.capacity, MADV_NOHUGEPAGE);
    return block;
}

void
_PyVmtally_OpenBlock(const char *script, uint32_t flags)
{
    struct vmt_block *block = map_block();
    if (block == NULL) {
        space.capacity = 0;
        block = memset(&stand_in, 0, sizeof(stand_in));
    }
    block->magic = VMT_BLOCK_MAGIC;
    block->version = VMT_LAYOUT_VERSION;
    block->size = sizeof(*block);
    block->flags = flags;
    choose_nonce(block);
    __atomic_store_n(&_PyVmtally_block, block, __ATOMIC_RELEASE);
    block->script = _PyVmtally_InternText(script);
}

void
_PyVmtally_CloseBlock(void)
{
    struct vmt_block *block = _PyVmtally_block;
    __atomic_store_n(&_PyVmtally_block, NULL, __ATOMIC_RELEASE);
    if (block != &stand_in.block) {
        munmap(block, space.capacity);
    }
    free(space.index);
    memset(&space, 0, sizeof(space));
}

// The records stay, because threads and caches point into them. So do the
// failures, whose effects a child inherits.
void
_PyVmtally_RenewBlock(void)
{
    VMTALLY_EACH_RECORD(record)
    {
        if (record->kind == VMT_RECORD_TALLY) {
            ((struct vmt_tally *)record)->counts = (struct vmt_counts){0};
        }
        else if (record->kind == VMT_RECORD_PAIRS) {
            memset(record + 1, 0, sizeof(struct vmt_pair_counts));
        }
        else if (record->kind == VMT_RECORD_SITE) {
            ((struct vmt_site *)record)->count = 0;
        }
    }
    for (int event = 0; event < VMT_PROBE_EXCEPTION_ORIGIN; event++) {
        _PyVmtally_block->switched_on[event] =
            _PyVmtally_block->events >> event & 1;
    }
    choose_nonce(_PyVmtally_block);
}

// Appends a record whose first `known` bytes are given. Writing the zeros
// faults the pages in, and the record is whole before a reader can see it.
static uint32_t
append(const struct vmt_record *record, uint32_t known)
{
    uint32_t offset = _PyVmtally_block->size;
    if (make_writable(_PyVmtally_block, offset + record->size) < 0) {
        return 0;
    }
    memcpy(_PyVmtally_At(offset), record, known);
    memset(_PyVmtally_At(offset + known), 0, record->size - known);
    __atomic_store_n(&_PyVmtally_block->size, offset + record->size,
                     __ATOMIC_RELEASE);
    return offset;
}

uint32_t
_PyVmtally_AddTable(enum vmt_record_kind kind, uint32_t size)
{
    struct vmt_record record = {kind, size};
    uint32_t offset = append(&record, sizeof(record));
    __atomic_add_fetch(offset ? &_PyVmtally_block->tables
                              : &_PyVmtally_block->failures,
                       1, __ATOMIC_RELEASE);
    return offset;
}

static uint32_t
key_size(const struct vmt_record *record)
{
    return record->kind == VMT_RECORD_SITE ? offsetof(struct vmt_site, count)
                                           : record->size;
}

// The index entry that holds `record`, or the empty one where it belongs.
static uint32_t *
index_entry(uint32_t *index, uint32_t size, const struct vmt_record *record)
{
    uint32_t hash = _PyVmtally_Hash(0, record, key_size(record));
    for (hash ^= hash >> 15;; hash++) {
        uint32_t *entry = &index[hash & (size - 1)];
        const struct vmt_record *other = _PyVmtally_At(*entry);
        if (*entry == 0 || (other->size == record->size &&
                            memcmp(other, record, key_size(record)) == 0)) {
            return entry;
        }
    }
}

static int
grow_index(void)
{
    uint32_t size = space.index_size ? space.index_size * 4 : 64;
    uint32_t *index = calloc(size, sizeof(*index));
    if (index == NULL) {
        return -1;
    }
    for (uint32_t i = 0; i < space.index_size; i++) {
        uint32_t offset = space.index[i];
        if (offset != 0) {
            *index_entry(index, size, _PyVmtally_At(offset)) = offset;
        }
    }
    free(space.index);
    space.index = index;
    space.index_size = size;
    return 0;
}

uint32_t
_PyVmtally_Intern(const struct vmt_record *record)
{
    uint32_t offset = 0;
    if (space.interned < space.index_size / 2 || grow_index() == 0) {
        uint32_t *entry = index_entry(space.index, space.index_size, record);
        if (*entry == 0 && space.row_bytes + record->size <= VMT_ROWS_LIMIT) {
            *entry = append(record, key_size(record));
            space.row_bytes += *entry ? record->size : 0;
            space.interned += *entry != 0;
        }
        offset = *entry;
    }
    if (offset == 0) {
        _PyVmtally_block->flags |= VMT_BLOCK_ROWS_FULL;
    }
    return offset;
}

uint32_t
_PyVmtally_InternText(const char *utf8)
{
    // Static, because a thread's stack can be small. The lock guards it.
    static struct {
        struct vmt_record record;
        char bytes[VMT_TEXT_LIMIT];
    } text;
    size_t length = strnlen(utf8, VMT_TEXT_LIMIT - 1);
    size_t padded = _Py_SIZE_ROUND_UP(length + 1, 8);

    text.record.kind = VMT_RECORD_TEXT;
    text.record.size = sizeof(text.record) + padded;
    memcpy(text.bytes, utf8, length);
    memset(text.bytes + length, 0, padded - length);
    return _PyVmtally_Intern(&text.record);
}
