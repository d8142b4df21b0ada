#include "runtime/block.h"

#include <pthread.h>
#include <stdio.h>
#include <string.h>

#include <vmtally/counts.h>

#include "runtime/memory.h"
#include "runtime/system.h"

#define ROUND_UP(size, unit) (((size) + (unit) - 1) / (unit) * (unit))
#define SMALLEST_SEGMENT (64U << 10)
#define SMALLEST_INDEX 512

/* Bytes of each part. Together they need fewer than VMT_SEGMENTS. */
static const size_t limits[VMT_PART_COUNT] = {
    [VMT_PART_MAIN] = 64U << 20,
    [VMT_PART_PAIRS] = 64U << 20,
    [VMT_PART_REGIONS] = 128U << 20,
    [VMT_PART_ROWS] = 32U << 20,
};

__attribute__((used, section(VMT_ANCHOR_SECTION))) struct vmt_block *vmt_block;

/* So that a process with no memory to spare still counts, or can say what it has not counted. */
static struct {
    _Alignas(VMT_PAGE) struct vmt_block header;
    _Alignas(VMT_PAGE) char segment[ROUND_UP(sizeof(struct vmt_counts), VMT_PAGE) + 2 * VMT_PAGE];
} first;

/* An open-addressed set of a part's interned records. */
struct index {
    uint32_t size;
    uint32_t used;
    struct index_entry {
        uint32_t hash;
        uint32_t reference;
    } entries[];
};

static struct part {
    size_t mapped;
    unsigned last; /* the segment that is being filled, if anything is mapped */
    struct index *index;
} parts[VMT_PART_COUNT];

static uint32_t capacities[VMT_SEGMENTS];
static unsigned reserved_in; /* the segment of the record that awaits its commit */
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

static VMT_THREAD_LOCAL unsigned depth;
static VMT_THREAD_LOCAL bool is_forking;

void vmt_lock(void)
{
    if (depth++ == 0)
        pthread_mutex_lock(&mutex);
}

void vmt_unlock(void)
{
    if (depth == 1)
        pthread_mutex_unlock(&mutex);
    depth--;
}

bool vmt_lock_is_mine(void)
{
    return depth || is_forking;
}

void vmt_lock_avoid(void)
{
    is_forking = true;
}

void vmt_lock_allow(void)
{
    is_forking = false;
}

/* A nonce need only differ from the process's earlier ones and its parent's. Adding the last one
 * sees to that on a coarse clock, and the address where an exec has lost the last one. */
static void choose_nonce(struct vmt_block *block)
{
    static uint64_t last;

    block->born_ns = (uint64_t)vmt_now_ns();
    last = (last + block->born_ns + (uintptr_t)block) * 0x9e3779b97f4a7c15 | 1;
    VMT_PUBLISH(block->nonce, last);
}

static size_t index_bytes(uint32_t size)
{
    return sizeof(struct index) + size * sizeof(struct index_entry);
}

static void replace_index(struct part *part, struct index *index)
{
    struct index *old = part->index;

    VMT_PUBLISH(part->index, index);
    if (old)
        vmt_unmap(old, index_bytes(old->size));
}

void vmt_block_free_part(enum vmt_part part)
{
    replace_index(&parts[part], NULL);
    VMT_PUBLISH(parts[part].mapped, 0);
    for (unsigned i = 0; i < VMT_SEGMENTS; i++) {
        struct vmt_segment *segment = &first.header.segments[i];
        char *memory = (char *)(uintptr_t)segment->address;

        if (!memory || segment->part != part)
            continue;
        VMT_PUBLISH(segment->address, 0);
        __atomic_add_fetch(&first.header.frees[part], 1, __ATOMIC_SEQ_CST);
        if (memory != first.segment)
            vmt_unmap(memory, capacities[i]);
    }
    first.header.inherited_parts &= ~(1U << part);
}

static void add_segment(enum vmt_part part, unsigned number, void *memory, size_t capacity)
{
    struct vmt_segment *segment = &first.header.segments[number];

    capacities[number] = (uint32_t)capacity;
    segment->size = 0;
    segment->part = part;
    VMT_PUBLISH(segment->address, (uintptr_t)memory);
    parts[part].last = number;
    parts[part].mapped += capacity;
}

/* Each segment doubles its part, so a part takes at most twice the address space that it fills. */
static bool grow_part(enum vmt_part part, size_t needed)
{
    size_t mapped = parts[part].mapped;
    size_t capacity = ROUND_UP(mapped > needed ? mapped : needed, SMALLEST_SEGMENT);
    unsigned number = 0;
    void *memory;

    if (capacity > VMT_SEGMENT_LIMIT)
        capacity = VMT_SEGMENT_LIMIT;
    while (number < VMT_SEGMENTS && first.header.segments[number].address)
        number++;
    if (number == VMT_SEGMENTS || needed > capacity || mapped + capacity > limits[part] ||
        !(memory = vmt_map(capacity)))
        return false;
    add_segment(part, number, memory, capacity);
    return true;
}

/* A large table is mostly never written, and reading its fresh pages maps them without using
 * memory. A small record may lie on one that was never committed, or in the static segment. */
static void zero_and_touch(char *bytes, size_t size)
{
    if (size < SMALLEST_SEGMENT) {
        memset(bytes, 0, size);
        return;
    }
    for (size_t at = 0; at < size; at += VMT_PAGE)
        (void)*(volatile char *)&bytes[at];
    (void)*(volatile char *)&bytes[size - 1];
}

void *vmt_block_reserve(enum vmt_part part, uint32_t kind, size_t size)
{
    const struct part *own = &parts[part];
    const struct vmt_segment *segments = first.header.segments;
    struct vmt_record *record;

    size = ROUND_UP(size, 8);
    if ((!own->mapped || size > capacities[own->last] - segments[own->last].size) &&
        !grow_part(part, size))
        return NULL;
    reserved_in = own->last;
    record = vmt_at(VMT_REFERENCE(reserved_in, segments[reserved_in].size));
    zero_and_touch((char *)record, size);
    *record = (struct vmt_record){kind, (uint32_t)size};
    return record;
}

uint32_t vmt_block_commit(void)
{
    struct vmt_segment *segment = &first.header.segments[reserved_in];
    uint32_t reference = VMT_REFERENCE(reserved_in, segment->size);
    const struct vmt_record *record = vmt_at(reference);

    VMT_PUBLISH(segment->size, segment->size + record->size);
    return reference;
}

uint32_t vmt_block_append(enum vmt_part part, uint32_t kind, size_t size)
{
    return vmt_block_reserve(part, kind, size) ? vmt_block_commit() : 0;
}

static uint32_t append_copy(enum vmt_part part, const struct vmt_record *key, size_t key_size)
{
    void *record = vmt_block_reserve(part, key->kind, key->size);

    if (!record)
        return 0;
    memcpy(record, key, key_size);
    return vmt_block_commit();
}

static uint32_t hash_words(const void *key, size_t size)
{
    uint64_t hash = 0, word;

    for (size_t at = 0; at < size; at += sizeof(word)) {
        memcpy(&word, (const char *)key + at, sizeof(word));
        hash = (hash ^ word) * 0x9e3779b97f4a7c15;
        hash ^= hash >> 32;
    }
    return (uint32_t)hash;
}

/* The entry that holds the key, or the empty one where it belongs. Without a key, an empty one. */
static struct index_entry *look_up(struct index *index, uint32_t hash, const struct vmt_record *key,
                                   size_t key_size)
{
    for (uint32_t at = hash;; at++) {
        struct index_entry *entry = &index->entries[at & (index->size - 1)];
        const struct vmt_record *other;

        if (!entry->reference)
            return entry;
        if (!key || entry->hash != hash)
            continue;
        other = vmt_at(entry->reference);
        if (other->size == key->size && memcmp(other, key, key_size) == 0)
            return entry;
    }
}

static bool grow_index(struct part *part)
{
    const struct index *old = part->index;
    uint32_t size = old ? old->size * 2 : SMALLEST_INDEX;
    struct index *index = vmt_map(index_bytes(size));

    if (!index)
        return false;
    *index = (struct index){size, old ? old->used : 0};
    for (uint32_t i = 0; old && i < old->size; i++) {
        if (old->entries[i].reference)
            *look_up(index, old->entries[i].hash, NULL, 0) = old->entries[i];
    }
    replace_index(part, index);
    return true;
}

uint32_t vmt_block_find(enum vmt_part part, const struct vmt_record *key, size_t key_size)
{
    struct index *index = parts[part].index;

    return index ? look_up(index, hash_words(key, key_size), key, key_size)->reference : 0;
}

bool vmt_block_is_nearly_full(enum vmt_part part)
{
    return parts[part].mapped > limits[part] / 4 * 3;
}

uint32_t vmt_block_intern(enum vmt_part part, const struct vmt_record *key, size_t key_size)
{
    struct part *own = &parts[part];
    uint32_t hash = hash_words(key, key_size);
    uint32_t reference = own->index ? look_up(own->index, hash, key, key_size)->reference : 0;

    if (reference)
        return reference;
    if ((!own->index || own->index->used >= own->index->size / 4 * 3) && !grow_index(own))
        return 0;
    reference = append_copy(part, key, key_size);
    *look_up(own->index, hash, NULL, 0) = (struct index_entry){hash, reference};
    own->index->used += reference != 0;
    return reference;
}

/* Valid until the next call. It is static because a thread's stack can be small. */
static struct vmt_record *text_record(const char *utf8)
{
    static struct {
        struct vmt_record record;
        char bytes[VMT_TEXT_LIMIT];
    } text;
    size_t length = strnlen(utf8, VMT_TEXT_LIMIT - 1), padded = ROUND_UP(length + 1, 8);

    text.record = (struct vmt_record){VMT_RECORD_TEXT, (uint32_t)(sizeof(text.record) + padded)};
    memcpy(text.bytes, utf8, length);
    memset(text.bytes + length, 0, padded - length);
    return &text.record;
}

uint32_t vmt_block_intern_text(enum vmt_part part, const char *utf8)
{
    const struct vmt_record *text = text_record(utf8);

    return vmt_block_intern(part, text, text->size);
}

void vmt_block_visit(enum vmt_part part, uint32_t kind, void (*visit)(void *record, void *context),
                     void *context)
{
    for (unsigned i = 0; i < VMT_SEGMENTS; i++) {
        const struct vmt_segment *segment = &first.header.segments[i];

        for (uint32_t at = 0; segment->address && segment->part == part && at < segment->size;) {
            struct vmt_record *record = vmt_at(VMT_REFERENCE(i, at));

            if (record->kind == kind)
                visit(record, context);
            at += record->size;
        }
    }
}

void vmt_block_open(const char *python, const char *script, const char *program, uint32_t flags)
{
    struct vmt_block *block = memset(&first.header, 0, sizeof(first.header));
    struct vmt_record *text = text_record(script);

    block->magic = VMT_BLOCK_MAGIC;
    block->version = VMT_LAYOUT_VERSION;
    block->size = sizeof(*block);
    block->flags = flags;
    snprintf(block->python, sizeof(block->python), "%s", python);
    memset(parts, 0, sizeof(parts));
    add_segment(VMT_PART_MAIN, 0, first.segment, sizeof(first.segment));
    choose_nonce(block);
    VMT_PUBLISH(vmt_block, block);
    block->script = append_copy(VMT_PART_MAIN, text, text->size);
    if (program) {
        text = text_record(program);
        text->kind = VMT_RECORD_PROGRAM;
        append_copy(VMT_PART_MAIN, text, text->size);
    }
}

/* The header stays mapped, so a reader must be able to see that it is no longer a block's. */
void vmt_block_close(void)
{
    VMT_PUBLISH(vmt_block, NULL);
    __atomic_store_n(&first.header.nonce, 0, __ATOMIC_SEQ_CST);
    for (enum vmt_part part = 0; part < VMT_PART_COUNT; part++)
        vmt_block_free_part(part);
}

void vmt_block_renew(uint32_t inherited_parts)
{
    /* If this very thread holds the lock, unlocking it once more later does no harm. */
    mutex = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    if (!vmt_block)
        return;
    vmt_block->inherited_parts = inherited_parts;
    vmt_block->light_ns = vmt_block->burst_ns = vmt_block->thinnings = 0;
    for (unsigned want = 0; want < VMT_WANT_COUNT; want++)
        vmt_block->switched_on[want] = vmt_wants_has(&vmt_block->events, want);
    choose_nonce(vmt_block);
}

void vmt_block_note_loss(struct vmt_wants wants)
{
    for (int i = 0; i < VMT_WANT_WORDS; i++)
        __atomic_or_fetch(&first.header.short_of.words[i], wants.words[i], __ATOMIC_RELAXED);
}

void vmt_block_note_unseen_tasks(void)
{
    __atomic_or_fetch(&first.header.flags, VMT_BLOCK_UNSEEN_TASKS, __ATOMIC_RELAXED);
    vmt_block_note_loss(VMT_WANTS_OF(VMT_WANT(REGION_COUNTS)));
}

void vmt_block_note_disturbance(struct vmt_wants wants)
{
    __atomic_or_fetch(&first.header.flags, VMT_BLOCK_DISTURBED, __ATOMIC_RELAXED);
    vmt_block_note_loss(wants);
}
