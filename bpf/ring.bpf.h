/* The ring buffer that takes the records of event_records.h to the collector. */
#ifndef RING_BPF_H
#define RING_BPF_H

#include "event_records.h"
#include "filter.bpf.h"

struct {
    __uint(type, BPF_MAP_TYPE_RINGBUF);
    __uint(max_entries, EVENTS_RING_BYTES);
} ring SEC(".maps");

__u32 is_on; /* the collector switches all triggers at once */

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
static __always_inline __u64 wakeup_flag(__u64 size, bool is_urgent)
{
    const __u64 step = EVENTS_RING_BYTES / 16, used = bpf_ringbuf_query(&ring, BPF_RB_AVAIL_DATA);

    is_urgent |= used % step + BPF_RINGBUF_HDR_SZ + size >= step;
    return is_urgent ? BPF_RB_FORCE_WAKEUP : BPF_RB_NO_WAKEUP;
}

static __always_inline bool send(void *record, __u64 size, bool is_urgent)
{
    return !bpf_ringbuf_output(&ring, record, size, wakeup_flag(size, is_urgent));
}

#endif
