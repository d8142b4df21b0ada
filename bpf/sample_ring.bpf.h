/* Reading the sampled process, and writing to the collector. */
#ifndef SAMPLE_RING_BPF_H
#define SAMPLE_RING_BPF_H

#include "filter.bpf.h"
#include "sample.h"

struct {
    __uint(type, BPF_MAP_TYPE_RINGBUF);
    __uint(max_entries, SAMPLE_RING_BYTES);
} ring SEC(".maps");

/* Room for what is too large for the stack. */
#define SCRATCH(name, type_of_value, count)                                                        \
    struct {                                                                                       \
        __uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);                                                   \
        __uint(max_entries, count);                                                                \
        __type(key, __u32);                                                                        \
        __type(value, type_of_value);                                                              \
    } name SEC(".maps")

static __always_inline void *scratch(void *map, __u32 index)
{
    return bpf_map_lookup_elem(map, &index);
}

/* The collector sleeps until something is urgent, or another part of the ring has filled. */
static __always_inline bool send(void *record, __u64 size, bool is_urgent)
{
    const __u64 step = SAMPLE_RING_BYTES / 16, used = bpf_ringbuf_query(&ring, BPF_RB_AVAIL_DATA);

    is_urgent |= used % step + BPF_RINGBUF_HDR_SZ + size >= step;
    return !bpf_ringbuf_output(&ring, record, size,
                               is_urgent ? BPF_RB_FORCE_WAKEUP : BPF_RB_NO_WAKEUP);
}

static __always_inline bool peek(void *into, __u32 size, __u64 address)
{
    return !bpf_probe_read_user(into, size, (const void *)address);
}

#define PEEK(variable, address) peek(&(variable), sizeof(variable), address)

/* For memory that may be a file's, and so not be there until it is used. */
__noinline int ask_for(__u64 address, __u64 size)
{
    struct sample_absent absent = {SAMPLE_ABSENT, current_pid(), address, size};

    return send(&absent, sizeof(absent), true);
}

#endif
