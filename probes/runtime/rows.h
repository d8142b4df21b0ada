/* Rows: counts by function, line, detail, thread and stack.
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
    uint32_t detail;  /* from vmt_rows_detail(), or 0 */
    uint32_t region;  /* the writer's `row_region` */
    uint32_t context; /* the call if stacks are wanted; else the thread's record, or 0 */
} __attribute__((packed, aligned(4)));

/* The cache also keeps values that lead up to a site. Their keys have these for a slot. */
enum vmt_cached {
    VMT_CACHED_LABEL = 1 << 30,
    VMT_CACHED_THREAD,
    VMT_CACHED_PLACE,
    VMT_CACHED_CALL,
    VMT_CACHED_START,
    VMT_CACHED_LINES,
    VMT_CACHED_LINE_SITES,
    VMT_CACHED_BY_TYPE, /* plus a slot: a count, with a type's version for the detail */
};

struct vmt_row_entry {
    struct vmt_row_key key;
    uint32_t next; /* the cache's own */
    union {
        __u64 *count;
        uint64_t value;
    };
};

/* A chained hash table. The entries follow the chains' heads in the order in which they came, as
 * sites do, so code that runs again reads both in order. A link is an offset from the start. */
struct vmt_row_cache {
    struct vmt_row_entry none; /* all zeros, and the end of each chain */
    uint32_t mask;             /* the number of heads, less 1 */
    uint32_t used;
    uint32_t heads[];
};

/* Stands for a record for which there was no room. */
#define VMT_NO_ROOM 1

uint32_t vmt_rows_detail(const struct vmt_hit *hit);
uint32_t vmt_rows_thread(uint64_t tid);

/* Adds to the cache what it lacks. `is_new` says that the block has gained a record for it. */
void vmt_rows_remember(struct vmt_writer *writer, struct vmt_row_entry entry, bool is_new);

/* The slow half of vmt_rows_count_of(). Never NULL. */
__u64 *vmt_rows_find(struct vmt_writer *writer, struct vmt_row_key key, const struct vmt_hit *hit);

/* The place and the context are not scrambled, so that what runs together has nearby heads. */
static inline uint32_t *vmt_rows_head(struct vmt_row_cache *cache, const struct vmt_row_key *key)
{
    uint32_t place = (uint32_t)(uintptr_t)key->where / 2 + key->slot + key->version * 9;
    uint32_t labels = (uint32_t)((key->detail + key->region * 3) * 0x9e3779b97f4a7c15 >> 32);

    place += place >> 12; /* for code objects that are evenly spaced */
    return &cache->heads[(place + key->context / 8 + labels) & cache->mask];
}

/* The entry that holds the key, or one of zeros. */
static inline const struct vmt_row_entry *vmt_rows_look_up(struct vmt_row_cache *cache,
                                                           const struct vmt_row_key *key)
{
    for (uint32_t link = *vmt_rows_head(cache, key);;) {
        const struct vmt_row_entry *entry = (const void *)((const char *)cache + link);
        /* With && and ==, gcc compares two fields at once, through a slow copy on the stack. */
        uintptr_t difference = ((uintptr_t)entry->key.where ^ (uintptr_t)key->where) |
                               (entry->key.version ^ key->version) | (entry->key.slot ^ key->slot) |
                               (entry->key.detail ^ key->detail) |
                               (entry->key.region ^ key->region) |
                               (entry->key.context ^ key->context);

        if (__builtin_expect(!difference, 1) || !link)
            return entry;
        link = entry->next;
    }
}

/* 0 if the cache does not have it. */
static inline uint64_t vmt_rows_cached(const struct vmt_writer *writer, struct vmt_row_key key)
{
    return writer->cache ? vmt_rows_look_up(writer->cache, &key)->value : 0;
}

/* The count of a hit's row, for a writer that has `row_wants`. */
static inline __u64 *vmt_rows_count_of(struct vmt_writer *writer, struct vmt_row_key key,
                                       const struct vmt_hit *hit)
{
    __u64 *count = writer->cache ? vmt_rows_look_up(writer->cache, &key)->count : NULL;

    return __builtin_expect(count != NULL, 1) ? count : vmt_rows_find(writer, key, hit);
}

/* The weight is 1 for an event, or an amount such as nanoseconds or bytes. Add the same to the slot
 * afterwards. */
static inline void vmt_rows_add(__u64 *count, __u64 weight)
{
    *count += weight;
    __atomic_signal_fence(__ATOMIC_RELEASE);
}

/* The site that has this count; NULL if there was no room for one. */
const struct vmt_site *vmt_rows_site_of(const __u64 *count);

/* What the writer counts from now on belongs to this region, or to none if it is NULL. It is
 * quick if that changes nothing. */
void vmt_set_region(struct vmt_writer *writer, const char *region);

/* The rest need the lock. Each of the first three gives a reference, or VMT_NO_ROOM. */
uint32_t vmt_rows_intern(const struct vmt_record *key, size_t key_size);
uint32_t vmt_rows_function(const struct vmt_hit *hit); /* 0 if the hit has no code */
/* What a site of this hit has for its `function`. */
uint32_t vmt_rows_place(const struct vmt_writer *writer, uint32_t context,
                        const struct vmt_hit *hit);

void vmt_rows_forget_cache(struct vmt_writer *writer);
/* As vmt_shares_keep(). Counts that lose their region go to the same place outside any. */
void vmt_rows_keep(const struct vmt_writer *writer, bool keep);

#endif
