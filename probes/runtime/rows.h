/* Rows: counts by function, line and detail.
 *
 * A site is found by its names, so it outlives its code object, and code that is compiled again
 * and again shares one. A cache in front, which grows with the program, spares hot events the
 * names. These functions take the lock themselves, unless they say otherwise. */
#ifndef RUNTIME_ROWS_H
#define RUNTIME_ROWS_H

#include "runtime/host.h"
#include "runtime/writer.h"

/* Two hits with the same key must belong to the same site. */
struct vmt_row_key {
    const void *where; /* the instruction if lines are wanted, and otherwise the code object */
    uint32_t version;  /* tells code objects at one address apart; 0 if the host cannot */
    uint32_t slot;
    uint32_t detail; /* from vmt_rows_detail(), or 0 */
    uint32_t region; /* the writer's `row_region` */
};

struct vmt_row_cache {
    uint32_t size; /* a power of two */
    uint32_t used;
    struct vmt_row_entry {
        struct vmt_row_key key;
        __u64 *count; /* NULL if the entry is empty */
    } __attribute__((aligned(32))) entries[];
};

/* Stands for a detail or a region for whose name there was no room. */
#define VMT_NO_ROOM 1

uint32_t vmt_rows_detail(const struct vmt_hit *hit);

/* The slow half of vmt_rows_count(). Never NULL. */
__u64 *vmt_rows_find(struct vmt_writer *writer, struct vmt_row_key key, const struct vmt_hit *hit);

/* The entry that holds the key, or the empty one where it belongs. */
static inline struct vmt_row_entry *vmt_rows_look_up(struct vmt_row_cache *cache,
                                                     const struct vmt_row_key *key)
{
    uint32_t mix = (uint32_t)(uintptr_t)key->where + key->slot * 40503 + key->detail + key->region;

    for (uint32_t at = (uint32_t)(mix * 0x9e3779b97f4a7c15 >> 32);; at++) {
        struct vmt_row_entry *entry = &cache->entries[at & (cache->size - 1)];

        if ((entry->key.where == key->where && entry->key.version == key->version &&
             entry->key.slot == key->slot && entry->key.detail == key->detail &&
             entry->key.region == key->region) ||
            !entry->count)
            return entry;
    }
}

/* Adds to a hit's row, for a writer that has `row_wants`. The weight is 1 for an event, or an
 * amount such as nanoseconds or bytes. Add the same to the slot afterwards. */
static inline void vmt_rows_count(struct vmt_writer *writer, struct vmt_row_key key,
                                  const struct vmt_hit *hit, __u64 weight)
{
    __u64 *count = writer->cache ? vmt_rows_look_up(writer->cache, &key)->count : NULL;

    *(__builtin_expect(count != NULL, 1) ? count : vmt_rows_find(writer, key, hit)) += weight;
    __atomic_signal_fence(__ATOMIC_RELEASE);
}

/* These three need the lock. */
void vmt_rows_forget_cache(struct vmt_writer *writer);
void vmt_rows_set_region(struct vmt_writer *writer, const char *region);
/* As vmt_shares_settle(). Counts that lose their region go to the same place outside any. */
void vmt_rows_settle(const struct vmt_writer *writer, bool keep);

#endif
