/* Not uthash: its 56-byte handle and allocation for each entry would outweigh the
 * 45,000 short names of a pair table, which a report meets again in every input. */
#include "base/interner.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/array.h"
#include "base/memory.h"
#include "base/text.h"

#define FIRST_CHUNK_SIZE 1024
#define LAST_CHUNK_SIZE (64 << 10)
#define FIRST_SLOT_COUNT 16
#define COUNT_LIMIT (1U << 28)

struct chunk {
    struct chunk *previous;
    size_t size;
    size_t used;
    char bytes[];
};

static uint64_t mix(uint64_t hash, uint64_t word)
{
    unsigned __int128 product = (unsigned __int128)(hash ^ word) * 0x9e3779b97f4a7c15ULL;

    return (uint64_t)product ^ (uint64_t)(product >> 64);
}

static uint32_t hash_of(const char *bytes, size_t size)
{
    /* The load address differs from run to run, so collisions are hard to prepare. */
    uint64_t hash = (uintptr_t)hash_of + size;
    uint64_t word = 0;

    if (size < sizeof(word)) {
        memcpy(&word, bytes, size);
    } else {
        for (size_t at = 0; at + sizeof(word) < size; at += sizeof(word)) {
            memcpy(&word, bytes + at, sizeof(word));
            hash = mix(hash, word);
        }
        memcpy(&word, bytes + size - sizeof(word), sizeof(word));
    }
    return (uint32_t)mix(mix(hash, word), 0);
}

static bool holds(const struct interned *entry, const void *bytes, size_t size)
{
    return entry->size == size && memcmp(entry->bytes, bytes, size) == 0;
}

/* The slot that holds the string, or the free one where it belongs. */
static uint32_t *slot_for(const struct interner *interner, const void *bytes, size_t size,
                          uint32_t hash)
{
    for (uint32_t at = hash;; at++) {
        uint32_t *slot = &interner->slots[at & (interner->slot_count - 1)];

        if (!*slot)
            return slot;
        const struct interned *entry = &interner->entries[*slot - 1];
        if (entry->hash == hash && holds(entry, bytes, size))
            return slot;
    }
}

static void make_room(struct interner *interner)
{
    struct interned *entries = array_grow(interner->entries, interner->count, sizeof(*entries));

    interner->entries = entries;
    if (interner->count < interner->slot_count / 2)
        return;

    free(interner->slots);
    interner->slot_count = MAX(2 * interner->slot_count, FIRST_SLOT_COUNT);
    interner->slots = memory_alloc(interner->slot_count, sizeof(*interner->slots));
    for (uint32_t i = 0; i < interner->count; i++)
        *slot_for(interner, entries[i].bytes, entries[i].size, entries[i].hash) = i + 1;
}

static const char *keep(struct interner *interner, const void *bytes, size_t size)
{
    struct chunk *chunk = interner->chunks;

    if (!chunk || chunk->size - chunk->used <= size) {
        size_t usual = chunk ? MIN(2 * chunk->size, LAST_CHUNK_SIZE) : FIRST_CHUNK_SIZE;
        size_t room = MAX(usual, size + 1);

        chunk = memory_alloc(1, sizeof(*chunk) + room);
        *chunk = (struct chunk){.previous = interner->chunks, .size = room};
        interner->chunks = chunk;
    }
    char *copy = memcpy(chunk->bytes + chunk->used, bytes, size);
    copy[size] = '\0';
    chunk->used += size + 1;
    return copy;
}

uint32_t interner_add(struct interner *interner, const void *bytes, size_t size)
{
    uint32_t number;

    if (interner_find_next(interner, bytes, size, &number))
        return number;
    if (interner->count == COUNT_LIMIT || size > UINT32_MAX)
        memory_exhausted();
    make_room(interner);

    uint32_t hash = hash_of(bytes, size);
    number = interner->count++;
    interner->entries[number] =
        (struct interned){keep(interner, bytes, size), (uint32_t)size, hash};
    *slot_for(interner, bytes, size, hash) = number + 1;
    return number;
}

bool interner_find(const struct interner *interner, const void *bytes, size_t size,
                   uint32_t *number)
{
    uint32_t slot = interner->count ? *slot_for(interner, bytes, size, hash_of(bytes, size)) : 0;

    if (slot)
        *number = slot - 1;
    return slot != 0;
}

bool interner_find_next(struct interner *interner, const void *bytes, size_t size, uint32_t *number)
{
    uint32_t likely = interner->likely;

    if (likely < interner->count && holds(&interner->entries[likely], bytes, size))
        *number = likely;
    else if (!interner_find(interner, bytes, size, number))
        return false;
    interner->likely = *number + 1;
    return true;
}

uint32_t interner_add_text(struct interner *interner, const char *text)
{
    uint32_t number;

    if (interner_find_next(interner, text, strlen(text), &number))
        return number;

    char *valid = text_valid_copy(text);
    number = interner_add(interner, valid, strlen(valid));
    free(valid);
    return number;
}

void interner_clear(struct interner *interner)
{
    while (interner->chunks) {
        struct chunk *previous = interner->chunks->previous;

        free(interner->chunks);
        interner->chunks = previous;
    }
    free(interner->entries);
    free(interner->slots);
    *interner = (struct interner){0};
}
