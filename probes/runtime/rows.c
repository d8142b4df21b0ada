#include "runtime/rows.h"

#include <string.h>

#include "runtime/memory.h"
#include "runtime/shares.h"
#include "runtime/thread_pools.h"

#define SMALLEST_CACHE 256 /* entries */
#define LARGEST_CACHE (1U << 19)
#define HEADS_PER_ENTRY 2
#define ENTRIES_PER_SITE 16 /* more mean that most are of code objects that are gone */

/* A site in a region remembers how much of it sys._stats_dump() has kept. */
struct region_site {
    struct vmt_site site;
    __u64 kept;
};

static __u64 unattributed;

static uint32_t note_if_full(uint32_t reference)
{
    if (!reference)
        vmt_block->flags |= VMT_BLOCK_ROWS_FULL;
    return reference;
}

static uint32_t intern_text(const struct vmt_hit *hit, size_t limit,
                            void (*add)(const struct vmt_hit *hit, struct vmt_text_buffer *text))
{
    static char buffer[VMT_TEXT_LIMIT]; /* guarded by the lock */
    struct vmt_text_buffer text = {.bytes = buffer, .size = limit};

    add(hit, &text);
    return note_if_full(vmt_block_intern_text(VMT_PART_ROWS, vmt_text_end(&text)));
}

uint32_t vmt_rows_intern(const struct vmt_record *key, size_t key_size)
{
    uint32_t reference = note_if_full(vmt_block_intern(VMT_PART_ROWS, key, key_size));

    return reference ? reference : VMT_NO_ROOM;
}

uint32_t vmt_rows_function(const struct vmt_hit *hit)
{
    struct vmt_function function = {.record = {VMT_RECORD_FUNCTION, sizeof(function)}};

    if (!vmt_host_has_code(hit))
        return 0;
    function.file = intern_text(hit, VMT_TEXT_LIMIT, vmt_host_add_file);
    function.name = intern_text(hit, VMT_TEXT_LIMIT, vmt_host_add_function);
    function.first_line = vmt_host_first_line(hit);
    if (!function.file || !function.name)
        return VMT_NO_ROOM;
    return vmt_rows_intern(&function.record, sizeof(function));
}

uint32_t vmt_rows_thread(uint64_t tid)
{
    struct vmt_thread_record thread = {.record = {VMT_RECORD_THREAD, sizeof(thread)},
                                       .tid = vmt_pool_id(tid)};
    uint32_t reference;

    vmt_lock();
    reference = vmt_rows_intern(&thread.record, offsetof(struct vmt_thread_record, name));
    vmt_unlock();
    return reference;
}

static void add_thread_name(const struct vmt_hit *hit, struct vmt_text_buffer *text)
{
    vmt_host_add_thread_name(hit, text);
    vmt_pool_name(text);
}

/* A thread can be renamed at any time, so its name is read again whenever it reaches a new site. */
static void name_thread(struct vmt_thread_record *thread, const struct vmt_hit *hit)
{
    uint32_t name = intern_text(hit, 512, add_thread_name);

    if (name && ((const struct vmt_text *)vmt_at(name))->bytes[0])
        VMT_PUBLISH(thread->name, name);
}

uint32_t vmt_rows_place(const struct vmt_writer *writer, uint32_t context,
                        const struct vmt_hit *hit)
{
    struct vmt_call call = {.record = {VMT_RECORD_CALL, sizeof(call)}, .thread = context};
    bool is_call = writer->row_wants & VMT_WANT(BY_STACK);

    if (context == VMT_NO_ROOM)
        return VMT_NO_ROOM;
    if (is_call)
        call = *(const struct vmt_call *)vmt_at(context);
    if (call.thread)
        name_thread(vmt_at(call.thread), hit);
    if (is_call)
        return context;
    call.function = vmt_rows_function(hit);
    if (!call.thread || call.function == VMT_NO_ROOM)
        return call.function;
    return vmt_rows_intern(&call.record, sizeof(call));
}

static struct vmt_site *intern_site(struct vmt_site key)
{
    uint32_t site;

    key.record.kind = VMT_RECORD_SITE;
    key.record.size = key.region ? sizeof(struct region_site) : sizeof(struct vmt_site);
    site = vmt_block_intern(VMT_PART_ROWS, &key.record, offsetof(struct vmt_site, count));
    return note_if_full(site) ? vmt_at(site) : NULL;
}

uint32_t vmt_rows_detail(const struct vmt_hit *hit)
{
    uint32_t detail;

    vmt_lock();
    detail = intern_text(hit, 512, vmt_host_add_detail);
    vmt_unlock();
    return detail ? detail : VMT_NO_ROOM;
}

static size_t cache_bytes(uint32_t capacity)
{
    return sizeof(struct vmt_row_cache) +
           capacity * (HEADS_PER_ENTRY * sizeof(uint32_t) + sizeof(struct vmt_row_entry));
}

static uint32_t capacity_of(const struct vmt_row_cache *cache)
{
    return (cache->mask + 1) / HEADS_PER_ENTRY;
}

static struct vmt_row_entry *entries_of(struct vmt_row_cache *cache)
{
    return (struct vmt_row_entry *)&cache->heads[cache->mask + 1];
}

static void add_entry(struct vmt_row_cache *cache, struct vmt_row_entry entry)
{
    struct vmt_row_entry *added = &entries_of(cache)[cache->used++];
    uint32_t *head = vmt_rows_head(cache, &entry.key);

    entry.next = *head;
    *added = entry;
    VMT_PUBLISH(*head, (uint32_t)((char *)added - (char *)cache));
}

static void replace_cache(struct vmt_writer *writer, struct vmt_row_cache *cache)
{
    struct vmt_row_cache *old = writer->cache;

    VMT_PUBLISH(writer->cache, cache);
    if (old)
        vmt_unmap(old, cache_bytes(capacity_of(old)));
}

void vmt_rows_forget_cache(struct vmt_writer *writer)
{
    replace_cache(writer, NULL);
}

static bool grow_cache(struct vmt_writer *writer)
{
    struct vmt_row_cache *old = writer->cache;
    uint32_t capacity = old ? capacity_of(old) * 2 : SMALLEST_CACHE;
    struct vmt_row_cache *cache = capacity <= LARGEST_CACHE ? vmt_map(cache_bytes(capacity)) : NULL;

    if (!cache)
        return false;
    cache->mask = capacity * HEADS_PER_ENTRY - 1;
    for (uint32_t i = 0; old && i < old->used; i++)
        add_entry(cache, entries_of(old)[i]);
    replace_cache(writer, cache);
    return true;
}

/* A full cache that cannot or should not grow starts again. */
void vmt_rows_remember(struct vmt_writer *writer, struct vmt_row_entry entry, bool is_new)
{
    struct vmt_row_cache *cache = writer->cache;

    if (!entry.key.version)
        return;
    if (!cache || cache->used == capacity_of(cache)) {
        bool mostly_dead = cache && cache->used > 4096 + writer->sites * ENTRIES_PER_SITE;

        if (!mostly_dead && grow_cache(writer)) {
            cache = writer->cache;
        } else if (cache) {
            memset(cache->heads, 0, (cache->mask + 1) * sizeof(*cache->heads));
            cache->used = 0;
        } else {
            return;
        }
    }
    add_entry(cache, entry);
    writer->sites += is_new;
}

__u64 *vmt_rows_find(struct vmt_writer *writer, struct vmt_row_key key, const struct vmt_hit *hit)
{
    struct vmt_site wanted = {
        .tally = writer->tables[VMT_TALLY],
        .slot = key.slot,
        .line = writer->row_wants & VMT_WANT(BY_LINE) ? vmt_host_line(hit) : 0,
        .detail = key.detail,
        .region = key.region,
    };
    struct vmt_site *site = NULL;
    __u64 *count;

    vmt_lock();
    if (key.detail != VMT_NO_ROOM && key.region != VMT_NO_ROOM &&
        (wanted.function = vmt_rows_place(writer, key.context, hit)) != VMT_NO_ROOM)
        site = intern_site(wanted);
    vmt_unlock();
    count = site ? &site->count : &unattributed;
    vmt_rows_remember(writer, (struct vmt_row_entry){key, .count = count}, site && !site->count);
    return count;
}

const struct vmt_site *vmt_rows_site_of(const __u64 *count)
{
    return count == &unattributed
               ? NULL
               : (const void *)((const char *)count - offsetof(struct vmt_site, count));
}

void vmt_set_region(struct vmt_writer *writer, const char *region)
{
    const char *current = vmt_shares_region(writer);

    if (current && region ? strcmp(current, region) != 0
                          : current || region || writer->row_region) {
        vmt_lock();
        vmt_shares_switch(writer, region);
        writer->row_region = 0;
        if (region && writer->row_wants)
            writer->row_region =
                note_if_full(vmt_block_intern_text(VMT_PART_ROWS, region)) ?: VMT_NO_ROOM;
        vmt_unlock();
    }
    writer->forked_in_region = false;
}

struct site_request {
    uint32_t tally;
    bool keep;
};

static void keep_or_move(void *record, void *context)
{
    const struct site_request *request = context;
    struct region_site *own = record;
    struct vmt_site key = own->site, *outside;

    if (!key.region || key.tally != request->tally || key.count == own->kept)
        return;
    if (request->keep) {
        own->kept = key.count;
        return;
    }
    key.region = 0;
    outside = intern_site(key);
    if (outside)
        outside->count += key.count - own->kept;
    own->site.count = own->kept;
}

void vmt_rows_keep(const struct vmt_writer *writer, bool keep)
{
    for (const struct vmt_writer *one = vmt_writers; one; one = one->next) {
        struct site_request request = {one->tables[VMT_TALLY], keep};

        if (one == writer || !one->taken)
            vmt_block_visit(VMT_PART_ROWS, VMT_RECORD_SITE, keep_or_move, &request);
    }
}
