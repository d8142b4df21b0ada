#include "runtime/light.h"

#include <sys/param.h>

#include "runtime/host.h"
#include "runtime/memory.h"
#include "runtime/system.h"
#include "runtime/thinning.h"
#include "runtime/wants.h"

/* Finding places takes a 2000th of the time for each slot, once it has used up a first allowance.
 */
#define PLACE_SHARE 2000
#define ALLOWANCE_NS (2000 * VMT_MILLISECOND)
#define LONGEST_PLACE_NS 50000 /* the thread may have been off its CPU */
#define LARGEST_MEAN (1 << 13)

/* The first bursts are early and short, so that a brief program has some. */
#define FIRST_BURST_NS (VMT_MILLISECOND * 3 / 4)
#define LONGEST_BURST_NS (4 * VMT_MILLISECOND)
/* The process's CPU clock takes a system call, which is slow where there are many threads. */
#define SOONEST_ACCOUNT_NS (VMT_MILLISECOND / 4)
#define LATEST_ACCOUNT_NS (50 * VMT_MILLISECOND)
#define BURST_STACK_BYTES (16 << 10) /* half of the smallest stack that a thread can have */

#define ROWS (VMT_WANTS_ROWS & ~VMT_WANT(BY_FUNCTION))
#define NEED_EVERY_PLACE                                                                           \
    (VMT_WANTS_ROWS | VMT_WANT(BYTECODES) | VMT_WANT(ALLOCS) | VMT_WANT(REGIONS))
#define SAMPLES_SIZE (VMT_SLOTS * sizeof(struct vmt_row_sample))

static struct {
    bool is_asked;
    bool is_alone;       /* nobody else wants instrumented events */
    bool owns_origins;   /* nor the origins of exceptions */
    bool is_on;          /* in a burst of ours, or because another wants the same */
    bool is_ours;        /* a burst */
    bool is_barred;      /* there are to be no more */
    uint64_t count;      /* of those that have begun */
    int64_t due_ns;      /* of the next thing to do, or 0 if there is none */
    int64_t left_ns;     /* of this burst or pause, in CPU time */
    int64_t length_ns;   /* of this burst, or of the next */
    int64_t switched_ns; /* a burst began or ended, which cleared all samples and their debts */
    int64_t cpu_ns;      /* up to which the block's header is true */
} bursts;

static void account(void)
{
    int64_t cpu_ns = vmt_clock_ns(CLOCK_PROCESS_CPUTIME_ID);

    /* Earlier bursts say nothing of the time in which none could come. */
    if (bursts.is_asked && vmt_block && (bursts.is_on || !bursts.is_barred)) {
        vmt_block->light_ns += cpu_ns - bursts.cpu_ns;
        vmt_block->burst_ns += bursts.is_on ? cpu_ns - bursts.cpu_ns : 0;
    }
    bursts.left_ns -= cpu_ns - bursts.cpu_ns;
    bursts.cpu_ns = cpu_ns;
}

static void switch_burst(bool on)
{
    if (!on) {
        int64_t mean = MIN(MAX(2 * bursts.length_ns, FIRST_BURST_NS), LONGEST_BURST_NS);

        bursts.length_ns = mean * 3 / 4 + (int64_t)vmt_draw(vmt_now_ns(), mean / 2);
    }
    bursts.left_ns = bursts.length_ns * (on ? 1 : vmt_host_burst_share - 1);
    if (on != bursts.is_ours) {
        __atomic_store_n(&bursts.switched_ns, vmt_now_ns(), __ATOMIC_RELAXED);
        __atomic_add_fetch(&bursts.count, on, __ATOMIC_RELAXED);
        vmt_set_burst(on);
    }
    __atomic_store_n(&bursts.is_ours, on, __ATOMIC_RELAXED);
}

static void schedule(void)
{
    int64_t wait_ns = MIN(MAX(bursts.left_ns, SOONEST_ACCOUNT_NS), LATEST_ACCOUNT_NS);

    __atomic_store_n(&bursts.due_ns, bursts.is_asked ? vmt_now_ns() + wait_ns : 0,
                     __ATOMIC_RELAXED);
}

struct vmt_wants vmt_light_wants(struct vmt_wants asked)
{
    bool is_asked = VMT_WANTED(&asked, LIGHT);

    if (is_asked || bursts.is_asked)
        account();
    if (is_asked != bursts.is_asked) {
        bursts.is_asked = is_asked;
        bursts.length_ns = 0;
        switch_burst(false);
        schedule();
    }
    bursts.is_barred &= is_asked;
    bursts.is_alone = is_asked && !(asked.words[0] & VMT_WANTS_INSTRUMENTED);
    bursts.owns_origins = is_asked && !VMT_WANTED(&asked, EXCEPTION_ORIGIN);
    if (!is_asked)
        return asked;
    bursts.is_on = bursts.is_ours || asked.words[0] & VMT_WANTS_IN_BURSTS;
    if (bursts.is_on || asked.words[0] & NEED_EVERY_PLACE)
        asked.words[0] &= ~VMT_WANT(LIGHT);
    asked.words[0] |= ROWS | VMT_WANTS_THINNED | (bursts.is_on ? VMT_WANTS_IN_BURSTS : 0);
    return asked;
}

uint32_t vmt_light_exact_events(uint32_t events)
{
    return __atomic_load_n(&bursts.is_alone, __ATOMIC_RELAXED) ? 0
                                                               : events & VMT_WANTS_INSTRUMENTED;
}

bool vmt_light_owns_origins(void)
{
    return __atomic_load_n(&bursts.owns_origins, __ATOMIC_RELAXED);
}

bool vmt_light_is_asked(void)
{
    return __atomic_load_n(&bursts.is_asked, __ATOMIC_RELAXED);
}

bool vmt_light_is_in_burst(void)
{
    return __atomic_load_n(&bursts.is_ours, __ATOMIC_RELAXED);
}

static void advance(bool ends_burst)
{
    vmt_lock();
    account();
    if (bursts.is_asked && (bursts.left_ns <= 0 || (ends_burst && bursts.is_ours)))
        switch_burst(!bursts.is_ours && !bursts.is_barred);
    schedule();
    vmt_unlock();
}

/* The coarse clock is cheaper, and good enough for a pause. */
void vmt_light_poll(void)
{
    int64_t due_ns = __atomic_load_n(&bursts.due_ns, __ATOMIC_RELAXED);
    clockid_t clock = vmt_light_is_in_burst() ? CLOCK_MONOTONIC : CLOCK_MONOTONIC_COARSE;

    if (due_ns && vmt_clock_ns(clock) >= due_ns)
        advance(false);
}

bool vmt_light_guard_stack(void)
{
    static VMT_THREAD_LOCAL struct {
        uint64_t burst;
        uintptr_t floor;
    } thread;
    uintptr_t here = (uintptr_t)__builtin_frame_address(0);
    uint64_t burst = __atomic_load_n(&bursts.count, __ATOMIC_RELAXED);

    if (!vmt_light_is_in_burst() && vmt_light_exact_events(VMT_WANT(CALL)))
        return false;
    if (thread.burst != burst) {
        thread.burst = burst;
        thread.floor = here - BURST_STACK_BYTES;
    }
    if (here >= thread.floor)
        return false;
    advance(true);
    return true;
}

void vmt_light_bar_bursts(void)
{
    vmt_lock();
    if (!bursts.is_barred) {
        bursts.is_barred = true;
        advance(true);
    }
    vmt_unlock();
}

void vmt_light_after_fork(void)
{
    bursts.is_asked = false;
    switch_burst(false);
    schedule();
}

int64_t vmt_light_begin_place(const struct vmt_writer *writer, uint64_t weight)
{
    return writer->samples && weight < VMT_LIGHT_WEIGHT ? vmt_now_ns() : 0;
}

/* The number is drawn before this hit's cost is known, or deep stacks would stand for more. */
void vmt_light_end_place(struct vmt_writer *writer, uint32_t slot, __u64 *row, int64_t began_ns)
{
    struct vmt_row_sample *sample;
    int64_t now, earliest_ns;

    if (!began_ns || !writer->samples)
        return;
    sample = &writer->samples[slot];
    now = vmt_now_ns();
    sample->row = row;
    sample->left = (uint32_t)vmt_draw(now, 2 * (uint64_t)sample->mean);
    if (slot < VMT_COUNTED_PROBES) /* or one place would take a whole spell */
        sample->left /= vmt_weight_of(slot) ?: 1;
    earliest_ns = MAX(now - ALLOWANCE_NS, __atomic_load_n(&bursts.switched_ns, __ATOMIC_RELAXED));
    sample->due_ns =
        MAX(sample->due_ns, earliest_ns) + PLACE_SHARE * MIN(now - began_ns, LONGEST_PLACE_NS);
    sample->mean =
        sample->due_ns > now ? MIN(2 * sample->mean + 1, LARGEST_MEAN) : sample->mean / 2;
}

void vmt_light_use_samples(struct vmt_writer *writer, bool use)
{
    struct vmt_row_sample *old = writer->samples;

    if (!use || !old) {
        VMT_PUBLISH(writer->samples, use ? vmt_map(SAMPLES_SIZE) : NULL);
        vmt_unmap(old, SAMPLES_SIZE);
        return;
    }
    for (struct vmt_row_sample *sample = old; sample < old + VMT_SLOTS; sample++) {
        if (sample->left) /* or its page would be made */
            sample->left = 0;
    }
}
