#include "events/waiters.h"

#include <math.h>
#include <sys/param.h>

#include "base/array.h"
#include "base/clock.h"
#include "events/wait_cause.h"

#define SAMPLES_A_SHARE 256
#define SCHEDULER_TICK (10 * MILLISECOND) /* at most */

static void give_event(const struct waiter *waiter, const struct wait_place *place,
                       struct event event, const char *detail)
{
    const struct waits_plan *plan = &waiter->waiters->plan;
    const unsigned by = plan->processes->by;

    event.trigger = TRIGGER_SWITCH;
    event.process = processes_find(plan->processes, (pid_t)waiter->program.pid);
    if (!event.process || !(event.weight_ns | event.count))
        return;
    event_name_thread(&event, plan->processes, waiter->cgroup, (uint32_t)waiter->id,
                      waiter->is_first, waiter->name);
    event.key.by |= by & BY_DETAIL;
    event.key.detail = detail;
    if (place) {
        event.flags |= place->flags;
        event.key.by |= place->region ? by & BY_REGION : 0;
        event.key.region = place->region;
    }
    if (place && place->stack) {
        event.key.by |= by & BY_CODE;
        event.key.stack = place->stack;
        key_set_frame(&event.key, stack_place(place->stack));
    }
    plan->on_event(plan->context, &event);
}

/* A wait counts once, under the reason with which it began. Its parts follow each other, while
 * those of a share are spread over all its time. */
static void give_events(const struct waiter *waiter, const struct wait_place *place,
                        struct wait_amounts amounts, bool is_share)
{
    const uint64_t *of = amounts.of;
    const char *const details[] = {place ? place->cause : NULL, CAUSE_CPU, CAUSE_THROTTLED};
    const enum wait_amount first = !place || place->cause            ? ASLEEP_NS
                                   : of[THROTTLED_NS] > of[READY_NS] ? THROTTLED_NS
                                                                     : READY_NS;
    struct event event = {.from_ns = amounts.from_ns, .until_ns = is_share ? amounts.to_ns : 0};

    for (enum wait_amount part = ASLEEP_NS; part <= THROTTLED_NS; part++) {
        event.weight_ns = of[part];
        event.count = part == first ? of[WAITS] : 0;
        event.flags = part == ASLEEP_NS ? EVENT_IS_ASLEEP : 0;
        give_event(waiter, place, event, details[part]);
        event.from_ns += is_share ? 0 : of[part];
    }
}

static void give_share(void *waiter, const struct wait_place *place, struct wait_amounts amounts)
{
    give_events(waiter, place, amounts, true);
}

void waiter_settle(struct waiter *waiter, struct wait_shares *shares)
{
    wait_shares_settle(shares, give_share, waiter);
}

void waiter_settle_shares(struct waiter *waiter)
{
    for (size_t i = 0; i < ARRAY_LENGTH(waiter->shares); i++)
        waiter_settle(waiter, &waiter->shares[i]);
}

void waiter_remove(struct waiters *waiters, struct waiter *waiter)
{
    waiter_settle_shares(waiter);
    wait_place_clear(&waiter->place);
    /* NOLINTNEXTLINE(clang-analyzer-*): it does not follow uthash's links */
    HASH_DEL(waiters->table, waiter);
    free(waiter);
}

struct waiter *waiters_find(const struct waiters *waiters, uint32_t pid, uint32_t tid)
{
    const uint64_t id = (uint64_t)pid << 32 | tid;
    struct waiter *waiter;

    HASH_FIND(hh, waiters->table, &id, sizeof(id), waiter);
    return waiter;
}

struct waiter *waiters_enter(struct waiters *waiters, const struct wait_record *record)
{
    struct waiter *waiter = waiters_find(waiters, record->program.pid, record->tid);

    if (waiter && memcmp(&waiter->program, &record->program, sizeof(record->program)) != 0) {
        waiter_remove(waiters, waiter);
        waiter = NULL;
    }
    if (!waiter) {
        waiter = memory_alloc(1, sizeof(*waiter));
        *waiter = (struct waiter){(uint64_t)record->program.pid << 32 | record->tid,
                                  waiters,
                                  record->program,
                                  .clock = record->from.asleep_ns ? record->from : record->to,
                                  .throttled_ns = record->throttled_ns,
                                  .wait = NEVER};
        HASH_ADD(hh, waiters->table, id, sizeof(waiter->id), waiter);
    }
    waiter->cgroup = record->cgroup;
    waiter->is_first = record->flags & WAIT_IS_FIRST_THREAD;
    waiter->settled = waiters->settlings;
    memcpy(waiter->name, record->thread_name, sizeof(waiter->name));
    return waiter;
}

void waiter_place(struct waiter *waiter, uint64_t wait, struct wait_place *place)
{
    wait_place_clear(&waiter->place);
    waiter->was_listed &= waiter->wait == wait;
    waiter->was_examined &= waiter->wait == wait;
    waiter->wait = wait;
    waiter->place = *place;
    *place = (struct wait_place){0};
}

static uint64_t advance(__u64 *charged, uint64_t reading)
{
    uint64_t growth = reading - MIN(reading, *charged);

    *charged += growth;
    return growth;
}

static struct wait_amounts advance_clock(struct waiter *waiter, const struct wait_clock *to)
{
    struct wait_amounts amounts = {.from_ns = waiter->clock.time_ns};

    amounts.of[ASLEEP_NS] = advance(&waiter->clock.asleep_ns, to->asleep_ns);
    amounts.of[READY_NS] = advance(&waiter->clock.ready_ns, to->ready_ns);
    amounts.of[WAITS] = advance(&waiter->clock.count, to->count);
    amounts.to_ns = amounts.from_ns + advance(&waiter->clock.time_ns, to->time_ns);
    return amounts;
}

uint64_t wait_length_ns(const struct wait_record *record)
{
    int64_t length = (int64_t)(record->to.asleep_ns - record->from.asleep_ns + record->to.ready_ns -
                               record->from.ready_ns);

    return (uint64_t)MAX(length, 0);
}

/* One in so many waits of this length has had an event, or has been found by a listing. */
static double odds_of_place(const struct waiters *waiters, const struct wait_record *record)
{
    double listed =
        fmax((double)wait_length_ns(record) - SHORT_WAIT_NS, 0) / (double)waiters->period_ns;

    return 1 / (1 - (1 - 1.0 / record->odds) * (1 - fmin(listed, 1)));
}

struct wait_amounts waiter_advance(struct waiter *waiter, const struct wait_record *record,
                                   bool has_slept)
{
    struct wait_amounts amounts = advance_clock(waiter, &record->to);
    uint64_t *of = amounts.of;

    if (!has_slept) {
        of[READY_NS] += of[ASLEEP_NS];
        of[ASLEEP_NS] = 0;
    }
    of[THROTTLED_NS] = advance(&waiter->throttled_ns, record->throttled_ns);
    of[THROTTLED_NS] = MIN(of[THROTTLED_NS], of[READY_NS]);
    of[READY_NS] -= of[THROTTLED_NS];
    return amounts;
}

void waiter_sample(struct waiter *waiter, struct wait_shares *shares, struct wait_amounts weights)
{
    weights.from_ns = weights.to_ns = waiter->clock.time_ns;
    wait_shares_sample(shares, weights, &waiter->place, 1);
    if (shares->count >= SAMPLES_A_SHARE)
        waiter_settle(waiter, shares);
}

void waiter_charge(struct waiter *waiter, const struct wait_record *record)
{
    const struct wait_place *place = waiter->wait == record->to.count ? &waiter->place : NULL;
    const uint64_t length = wait_length_ns(record);
    struct wait_shares *shares = &waiter->shares[length >= SHORT_WAIT_NS];
    struct wait_amounts amounts;

    wait_shares_add(&waiter->shares[0], advance_clock(waiter, &record->from));
    amounts =
        waiter_advance(waiter, record, place ? !!place->cause : record->flags & WAIT_WAS_ASLEEP);
    if (record->odds <= 1 || length >= 2 * waiter->waiters->period_ns) {
        give_events(waiter, place, amounts, false);
        return;
    }
    wait_shares_add(shares, amounts);
    if (place)
        wait_shares_sample(shares, amounts, place, odds_of_place(waiter->waiters, record));
    if (shares->count == SAMPLES_A_SHARE)
        waiter_settle(waiter, shares);
}

/* The CPU time of a running thread is behind by up to a tick of the scheduler's. */
bool waiter_has_waited(const struct waiter *waiter, const struct wait_record *record)
{
    if (record->to.count < waiter->clock.count ||
        (record->from.asleep_ns && record->from.count + 1 != record->to.count))
        return false;
    return !(record->flags & WAIT_IS_RUNNING) || record->to.count > waiter->clock.count ||
           record->to.asleep_ns + record->to.ready_ns >
               waiter->clock.asleep_ns + waiter->clock.ready_ns + SCHEDULER_TICK;
}
