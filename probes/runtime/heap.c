#include "runtime/heap.h"

#include <errno.h>
#include <sys/param.h>

#include "runtime/host.h"

/* The mean of the bytes between candidates. It is wide while nothing but garbage has come. */
#define FINE_GAP VMT_FINE_SAMPLE
#define WIDE_GAP (4 * FINE_GAP)
/* In this time, a leak of 1 MB a second is all but sure to show. */
#define LONG_RUN_NS (250 * VMT_MILLISECOND)

VMT_THREAD_LOCAL uint64_t vmt_heap_countdown;

static VMT_THREAD_LOCAL struct {
    uint64_t random;   /* 0 until the countdown has begun */
    uint64_t gap;      /* with which it was drawn */
    int64_t needed_ns; /* the latest pick for which a wide gap would not have done */
    bool is_wide;
    bool (*call)(void);
} thread;

/* Below `limit`, which has at most 32 bits. */
static uint64_t draw(uint64_t limit)
{
    thread.random = thread.random * 6364136223846793005 + 1442695040888963407;
    return (thread.random >> 32) * limit >> 32;
}

static uint64_t draw_gap(void)
{
    thread.gap = thread.is_wide ? WIDE_GAP : FINE_GAP;
    return draw(2 * thread.gap);
}

/* From a random byte to the next candidate is the lesser of two gaps. With a whole one, or none,
 * short threads would read too low or too high. */
static void begin_countdown(void)
{
    uint64_t one, other;

    thread.needed_ns = vmt_now_ns();
    thread.is_wide = false;
    thread.random = ((uint64_t)thread.needed_ns ^ (uintptr_t)&thread) * 0x9e3779b97f4a7c15 | 1;
    one = draw_gap();
    other = draw_gap();
    vmt_heap_countdown = MIN(one, other);
}

/* Counts the bytes down, and returns how many they stand for. */
static uint64_t weigh(size_t size)
{
    uint64_t weight = 0;

    if (size >= 2 * thread.gap)
        return size;
    while (vmt_heap_countdown < size) {
        weight += thread.gap;
        vmt_heap_countdown += draw_gap();
    }
    vmt_heap_countdown -= size;
    return weight;
}

/* Raises a weight to `least` or drops it to 0, with the odds that keep its mean. */
static uint64_t thin_out(uint64_t weight, uint64_t least)
{
    return weight >= least ? weight : draw(least) < weight ? least : 0;
}

void vmt_heap_pick(struct vmt_allocation *allocation)
{
    bool (*call)(void) = thread.call;
    int saved_errno = errno;
    uint64_t weight, least;

    if (call && !vmt_lock_is_mine()) {
        thread.call = NULL;
        if (!call())
            thread.call = call;
    }
    if (!thread.random)
        begin_countdown();
    weight = weigh(allocation->size);
    if (weight && vmt_samples_are_taken()) {
        int64_t now = vmt_clock_ns(CLOCK_MONOTONIC_COARSE);

        allocation->source = vmt_samples_source(vmt_host_instruction());
        least = vmt_samples_least_weight(allocation->source, now);
        if (least < WIDE_GAP)
            thread.needed_ns = now;
        thread.is_wide = now - thread.needed_ns > LONG_RUN_NS;
        allocation->weight = thin_out(weight, least);
        weight = thin_out(allocation->weight, vmt_samples_placed_weight(allocation, least, now));
        allocation->is_scout = !weight;
        allocation->weight = weight ?: allocation->weight;
    }
    errno = saved_errno;
}

uint64_t vmt_heap_gap(void)
{
    return thread.gap;
}

void vmt_heap_restart(void)
{
    thread.random = vmt_heap_countdown = 0;
}

void vmt_heap_call_soon(bool (*call)(void))
{
    thread.call = call;
    vmt_heap_restart();
}
