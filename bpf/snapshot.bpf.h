/* Copies the current process's block into a map, page by page, looking only at its header: the
 * collector decodes it. A later snapshot overwrites the earlier one.
 *
 * Only a process's last snapshot must be whole. The others are kept in case that one cannot be
 * taken, and so that they never pause the process for long, each copies a limited number of pages
 * and the next goes on from there. */
#ifndef SNAPSHOT_BPF_H
#define SNAPSHOT_BPF_H

#include <vmtally/block.h>

#include "count.h"
#include "kernel.bpf.h"

#define PIECE_WORDS 16
#define SNAPSHOT_ROUNDS 8
#define PAGES_AT_A_TIME 256
#define STEPS_LIMIT (VMT_SEGMENTS * (VMT_SEGMENT_LIMIT / SNAPSHOT_PAGE + 1) + 1)

struct {
    __uint(type, BPF_MAP_TYPE_HASH);
    __uint(max_entries, 1); /* the collector sizes it */
    __type(key, struct page_key);
    __type(value, struct page_bytes);
} pages SEC(".maps");

__u32 wanted_parts; /* bits by enum vmt_part */
struct drops drops;
struct page_bytes blank_page;

/* A probe may wait for a page that is swapped out or being moved; a tracepoint
 * may not. The verifier drops the branch that a program does not take. */
static __always_inline bool read_user(void *into, __u32 size, __u64 address, bool may_sleep)
{
    if (may_sleep)
        return bpf_copy_from_user(into, size, (const void *)address) == 0;
    return bpf_probe_read_user(into, size, (const void *)address) == 0;
}

/* The start of the header; the stack has no room for all of it. */
struct block_start {
    __u64 magic;
    __u32 version;
    __u32 size;
    __u64 nonce;
    __u64 born_ns;
};
_Static_assert(sizeof(struct block_start) == offsetof(struct vmt_block, flags), "block start");

static __always_inline bool read_start(struct block_start *start, __u64 address, bool may_sleep)
{
    return read_user(start, sizeof(*start), address, may_sleep) &&
           start->magic == VMT_BLOCK_MAGIC && start->version == VMT_LAYOUT_VERSION;
}

struct copy {
    struct page_key key;
    struct watch *watch;
    const struct vmt_block *header; /* the stored one, so that it lists all that is stored */
    bool whole;
};

/* Most of a pair table is never used. A page that cannot be read is not blank. */
static __always_inline bool is_blank(__u64 address, bool may_sleep)
{
    __u64 piece[PIECE_WORDS], bits = 0;

    for (__u32 at = 0; at < SNAPSHOT_PAGE && !bits; at += sizeof(piece)) {
        if (!read_user(piece, sizeof(piece), address + at, may_sleep))
            return false;
        for (int i = 0; i < PIECE_WORDS; i++)
            bits |= piece[i];
    }
    return !bits;
}

/* These two are global, so that the verifier follows their loops once, and not in each round. */
__noinline int is_blank_in_probe(__u64 address)
{
    return is_blank(address, true);
}

__noinline int is_blank_in_tracepoint(__u64 address)
{
    return is_blank(address, false);
}

static __always_inline bool copy_page(struct copy *copy, __u32 number, __u64 address,
                                      bool may_sleep)
{
    __u64 word;
    struct page_bytes *page;

    /* A failed read wipes its destination, which holds the last good copy. */
    if (!read_user(&word, sizeof(word), address, may_sleep))
        return false;
    copy->key.number = number;
    page = bpf_map_lookup_elem(&pages, &copy->key);
    if (!page) {
        if (may_sleep ? is_blank_in_probe(address) : is_blank_in_tracepoint(address))
            return true;
        bpf_map_update_elem(&pages, &copy->key, &blank_page, BPF_NOEXIST);
        page = bpf_map_lookup_elem(&pages, &copy->key);
    }
    if (!page) {
        __sync_fetch_and_add(&drops.pages, 1);
        return false;
    }
    return read_user(page, sizeof(*page), address, may_sleep);
}

/* Copies the next page or moves to the next segment. Returns true when there is no more to do.
 * The position is kept in the map, where the verifier does not follow its every value. */
static __always_inline bool step(struct copy *copy, bool may_sleep)
{
    const struct vmt_block *header = copy->header;
    struct watch *watch = copy->watch;
    __u64 number = watch->segment;
    __u32 page = watch->page;
    struct vmt_segment segment;

    if (number >= VMT_SEGMENTS)
        return true;
    barrier_var(number);
    segment = header->segments[number % VMT_SEGMENTS];
    if (segment.size > VMT_SEGMENT_LIMIT || segment.part >= VMT_PARTS_LIMIT ||
        !((wanted_parts & ~header->inherited_parts) >> segment.part & 1))
        segment.address = 0;
    if (!segment.address || (__u64)page * SNAPSHOT_PAGE >= segment.size) {
        watch->segment = number + 1;
        watch->page = 0;
        return false;
    }
    if (!watch->pages_left)
        return true;
    watch->pages_left--;
    watch->page = page + 1;
    if (!copy_page(copy, VMT_FIRST_PAGE(number) + page,
                   segment.address + (__u64)page * SNAPSHOT_PAGE, may_sleep))
        copy->whole = false;
    return false;
}

static long step_in_probe(__u32 unused, struct copy *copy)
{
    return step(copy, true) ? 1 : 0;
}

static long step_in_tracepoint(__u32 unused, struct copy *copy)
{
    return step(copy, false) ? 1 : 0;
}

static __always_inline bool copy_block(struct watch *watch, __u32 pid, bool may_sleep)
{
    struct copy copy = {{.nonce = watch->nonce, .pid = pid}, watch};
    bool is_last = watch->ending != ENDING_NONE;
    struct block_start start;

    if (!read_start(&start, watch->address, may_sleep) || start.nonce != copy.key.nonce ||
        !copy_page(&copy, 0, watch->address, may_sleep))
        return false;
    copy.header = bpf_map_lookup_elem(&pages, &copy.key);
    if (!copy.header)
        return false;
    if (is_last || watch->segment >= VMT_SEGMENTS)
        watch->segment = watch->page = 0;
    watch->pages_left = is_last ? STEPS_LIMIT : PAGES_AT_A_TIME;
    copy.whole = is_last;
    if (may_sleep)
        bpf_loop(STEPS_LIMIT, step_in_probe, &copy, 0);
    else
        bpf_loop(STEPS_LIMIT, step_in_tracepoint, &copy, 0);
    return copy.whole && watch->segment >= VMT_SEGMENTS;
}

/* Global, so that the verifier goes through each once, and not for every round. */
__noinline int copy_in_probe(struct watch *watch, __u32 pid)
{
    return watch && copy_block(watch, pid, true);
}

__noinline int copy_in_tracepoint(struct watch *watch, __u32 pid)
{
    return watch && copy_block(watch, pid, false);
}

/* A fatal signal reaches every thread at once, and a slow copier would put old
 * counts over new ones. So one thread copies, and again if another has asked. */
static __always_inline void take_snapshot(struct watch *watch, __u32 pid, bool may_sleep)
{
    if (__sync_fetch_and_add(&watch->requests, 1))
        return;
    for (int round = 0; round < SNAPSHOT_ROUNDS; round++) {
        __u32 answered = *(volatile __u32 *)&watch->requests;

        watch->whole = may_sleep ? copy_in_probe(watch, pid) : copy_in_tracepoint(watch, pid);
        if (__sync_val_compare_and_swap(&watch->requests, answered, 0) == answered)
            return;
    }
    /* Not settled. Whoever asks next, if anyone does, puts that right. */
    watch->whole = 0;
    __sync_lock_test_and_set(&watch->requests, 0);
}

#endif
