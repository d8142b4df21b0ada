#include "runtime/thinning.h"

#include <sys/param.h>

#include "runtime/heap.h"
#include "runtime/system.h"
#include "runtime/writer.h"

/* That are counted in a second of CPU time. Each costs up to a tenth of a microsecond. */
#define EXCEPTIONS_A_SECOND 25000
#define HEAVIEST 64
#define SHORTEST_SPELL (16 * VMT_FINE_SAMPLE) /* bytes: several candidates, however far apart */

/* These are of CPU time. A host may have to visit each writer to begin or end a rest. */
#define TURN_NS (100 * VMT_MILLISECOND)
#define TURN_NS_A_WRITER VMT_MILLISECOND
#define RECENT_NS (1000 * VMT_MILLISECOND) /* over which the rate is averaged */
#define TURNS_OF_PATIENCE 4 /* with a program that has begun to allocate more slowly */

#define LOOK_NS (25 * VMT_MILLISECOND) /* between readings of the CPU clock, a system call */

uint32_t vmt_exception_weight = 1;

/* These are used without the lock too. */
static struct {
    bool is_allowed;
    uint64_t bytes, due_bytes; /* from the turn's start, to now and to its next step */
    int64_t look_ns;
} ticks;

static struct turn {
    uint32_t weight;
    uint64_t spell_from, spell_to, end; /* bytes */
    int64_t began_ns, latest_ns;        /* CPU time */
    uint64_t raised;                    /* before it */
    double rate;                        /* of exceptions, in the turns before it */
} turn;

static void set_weight(uint32_t weight, uint64_t due_bytes)
{
    if (weight != vmt_exception_weight && vmt_block)
        vmt_block->thinnings++;
    __atomic_store_n(&vmt_exception_weight, weight, __ATOMIC_RELAXED);
    __atomic_store_n(&ticks.due_bytes, due_bytes, __ATOMIC_RELAXED);
}

static void follow_turn(uint64_t bytes)
{
    if (bytes < turn.spell_from)
        set_weight(0, turn.spell_from);
    else if (bytes < turn.spell_to)
        set_weight(turn.weight, turn.spell_to);
    else
        set_weight(0, turn.end);
}

/* Each byte of the turn is as likely to be in its spell, wherever the program or the count ends. */
static void plan_turn(double bytes, int64_t length_ns)
{
    uint32_t weight =
        (uint32_t)MIN(MIN(turn.rate / EXCEPTIONS_A_SECOND, bytes / SHORTEST_SPELL), HEAVIEST);
    uint64_t spell;

    /* If the allocators' hooks may be taken out, nothing would end a rest. */
    if (weight < 2 || !vmt_block || VMT_WANTED(&vmt_block->short_of, MEMORY))
        return;
    spell = (uint64_t)MIN(bytes / weight, INT32_MAX);
    turn.weight = weight;
    turn.spell_from = spell * vmt_draw(vmt_now_ns(), weight - 1);
    turn.spell_to = turn.spell_from + spell;
    turn.end = spell * weight;
    turn.latest_ns = turn.began_ns + TURNS_OF_PATIENCE * length_ns;
}

static void begin_turn(int64_t cpu_ns, bool is_first)
{
    const struct turn last = turn;
    double spent_ns = (double)MAX(cpu_ns - last.began_ns, 1);
    double bytes = (double)__atomic_exchange_n(&ticks.bytes, 0, __ATOMIC_RELAXED);
    int64_t length_ns = TURN_NS;

    turn = (struct turn){.weight = 1, .began_ns = cpu_ns, .latest_ns = cpu_ns + LOOK_NS};
    turn.spell_to = turn.end = INT64_MAX;
    for (const struct vmt_writer *writer = vmt_writers; writer; writer = writer->next) {
        turn.raised += writer->counts->probes[VMT_PROBE_RAISE];
        length_ns += TURN_NS_A_WRITER;
    }
    if (!is_first && turn.raised >= last.raised) {
        double rate = (double)(turn.raised - last.raised) * 1e9 / spent_ns;

        turn.rate = last.rate + (rate - last.rate) * MIN(spent_ns / RECENT_NS, 1);
        plan_turn(bytes * (double)length_ns / spent_ns, length_ns);
    }
    follow_turn(0);
}

/* What a host has missed of a spell is made up for from the rest that follows. */
static void step(uint64_t missed_bytes)
{
    int64_t cpu_ns = vmt_clock_ns(CLOCK_PROCESS_CPUTIME_ID);
    uint64_t bytes = __atomic_load_n(&ticks.bytes, __ATOMIC_RELAXED);

    turn.spell_to += missed_bytes;
    if (bytes >= MAX(turn.end, turn.spell_to) || cpu_ns >= turn.latest_ns)
        begin_turn(cpu_ns, false);
    else
        follow_turn(bytes);
}

void vmt_thinning_tick(bool was_blind)
{
    bool is_missed = was_blind && !vmt_exceptions_rest();
    uint64_t bytes;
    int64_t now_ns;

    if (!__atomic_load_n(&ticks.is_allowed, __ATOMIC_RELAXED) || vmt_lock_is_mine())
        return;
    bytes = __atomic_add_fetch(&ticks.bytes, vmt_heap_gap(), __ATOMIC_RELAXED);
    now_ns = vmt_clock_ns(CLOCK_MONOTONIC_COARSE);
    if (!is_missed && bytes < __atomic_load_n(&ticks.due_bytes, __ATOMIC_RELAXED) &&
        now_ns < __atomic_load_n(&ticks.look_ns, __ATOMIC_RELAXED))
        return;
    vmt_lock();
    if (ticks.is_allowed)
        step(is_missed && !vmt_exceptions_rest() ? vmt_heap_gap() : 0);
    __atomic_store_n(&ticks.look_ns, now_ns + LOOK_NS, __ATOMIC_RELAXED);
    vmt_unlock();
}

void vmt_thinning_allow(bool is_allowed)
{
    if (is_allowed && !ticks.is_allowed)
        begin_turn(vmt_clock_ns(CLOCK_PROCESS_CPUTIME_ID), true);
    else if (!is_allowed)
        set_weight(1, UINT64_MAX);
    __atomic_store_n(&ticks.is_allowed, is_allowed, __ATOMIC_RELAXED);
}
