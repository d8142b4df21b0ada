#include "events/waits.h"

#include <inttypes.h>
#include <math.h>
#include <sys/param.h>

#include "base/array.h"
#include "base/clock.h"
#include "events/wait_cause.h"
#include "events/wait_shares.h"
#include "process/programs.h"

#define SHORTEST_PERIOD (10 * MILLISECOND) /* of the listings */
#define REST_PER_WORK 200
#define SAMPLES_A_SHARE 256
#define SCHEDULER_TICK (10 * MILLISECOND) /* at most */

struct waiter {
    uint64_t id; /* the PID and the thread's ID */
    struct waits *waits;
    struct program_id program;
    uint64_t cgroup;
    bool is_first;
    char name[sizeof(((struct wait_record *)0)->thread_name)];
    uint64_t settled; /* the last settling that found it */

    /* How far its waits have been given out, or added to `shares`. */
    struct wait_clock clock;
    __u64 throttled_ns;
    struct wait_shares shares[2]; /* of those under SHORT_WAIT_NS, and of the longer */

    uint64_t wait; /* the number of the one that these three are of */
    struct wait_place place;
    bool was_listed;
    bool was_examined; /* for the holder of its lock */
    UT_hash_handle hh;
};

struct waits {
    struct waits_plan plan;
    struct waiter *table;
    struct stacks stacks; /* of the places, which outlast a result */
    uint64_t settlings;
    uint64_t listed_ns, period_ns; /* of the listings; the first is NEVER while none are needed */
    pid_t denied;
    int error; /* of a listing */

    /* A thread that ends while a listing has it is kept until that is released, or it would be new.
     */
    bool is_listing;
    uint64_t *ended;
    size_t ended_count;
};

struct waits *waits_new(const struct waits_plan *plan)
{
    struct waits *waits = memory_alloc(1, sizeof(*waits));

    *waits = (struct waits){.plan = *plan, .listed_ns = NEVER, .period_ns = SHORTEST_PERIOD};
    return waits;
}

static void give_event(const struct waiter *waiter, const struct wait_place *place,
                       struct event event, const char *detail)
{
    const struct waits_plan *plan = &waiter->waits->plan;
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
        key_set_frame(&event.key, place->stack->frame);
    }
    plan->on_event(plan->context, &event);
}

/* A wait counts once, under the reason with which it began. */
static void give_events(void *context, const struct wait_place *place, struct wait_amounts amounts)
{
    const uint64_t *of = amounts.of;
    bool slept = !place || place->cause, was_throttled = !slept && of[THROTTLED_NS] > of[READY_NS];

    give_event(context, place,
               (struct event){.weight_ns = of[ASLEEP_NS],
                              .count = slept * of[WAITS],
                              .flags = EVENT_IS_ASLEEP},
               place ? place->cause : NULL);
    give_event(
        context, place,
        (struct event){.weight_ns = of[READY_NS], .count = (!slept && !was_throttled) * of[WAITS]},
        CAUSE_CPU);
    give_event(context, place,
               (struct event){.weight_ns = of[THROTTLED_NS], .count = was_throttled * of[WAITS]},
               CAUSE_THROTTLED);
}

static void settle_shares(struct waiter *waiter)
{
    for (size_t i = 0; i < ARRAY_LENGTH(waiter->shares); i++)
        wait_shares_settle(&waiter->shares[i], give_events, waiter);
}

static void remove_waiter(struct waits *waits, struct waiter *waiter)
{
    settle_shares(waiter);
    wait_place_clear(&waiter->place);
    /* NOLINTNEXTLINE(clang-analyzer-*): it does not follow uthash's links */
    HASH_DEL(waits->table, waiter);
    free(waiter);
}

void waits_free(struct waits *waits)
{
    if (!waits)
        return;
    while (waits->table)
        remove_waiter(waits, waits->table);
    stacks_clear(&waits->stacks);
    free(waits);
}

static struct waiter *find_waiter(const struct waits *waits, uint32_t pid, uint32_t tid)
{
    const uint64_t id = (uint64_t)pid << 32 | tid;
    struct waiter *waiter;

    HASH_FIND(hh, waits->table, &id, sizeof(id), waiter);
    return waiter;
}

/* A thread that is new to us is charged from the start of its wait, if BPF has seen that. */
static struct waiter *enter_waiter(struct waits *waits, const struct wait_record *record)
{
    struct waiter *waiter = find_waiter(waits, record->program.pid, record->tid);

    if (waiter && memcmp(&waiter->program, &record->program, sizeof(record->program)) != 0) {
        remove_waiter(waits, waiter);
        waiter = NULL;
    }
    if (!waiter) {
        waiter = memory_alloc(1, sizeof(*waiter));
        *waiter = (struct waiter){(uint64_t)record->program.pid << 32 | record->tid,
                                  waits,
                                  record->program,
                                  .clock = record->from.asleep_ns ? record->from : record->to,
                                  .throttled_ns = record->throttled_ns,
                                  .wait = NEVER};
        HASH_ADD(hh, waits->table, id, sizeof(waiter->id), waiter);
    }
    waiter->cgroup = record->cgroup;
    waiter->is_first = record->flags & WAIT_IS_FIRST_THREAD;
    waiter->settled = waits->settlings;
    memcpy(waiter->name, record->thread_name, sizeof(waiter->name));
    return waiter;
}

/* Takes the place. */
static void place_wait(struct waiter *waiter, uint64_t wait, struct wait_place *place)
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
    return (struct wait_amounts){{[ASLEEP_NS] = advance(&waiter->clock.asleep_ns, to->asleep_ns),
                                  [READY_NS] = advance(&waiter->clock.ready_ns, to->ready_ns),
                                  [WAITS] = advance(&waiter->clock.count, to->count)}};
}

static uint64_t length_ns(const struct wait_record *record)
{
    int64_t length = (int64_t)(record->to.asleep_ns - record->from.asleep_ns + record->to.ready_ns -
                               record->from.ready_ns);

    return (uint64_t)MAX(length, 0);
}

/* One in so many waits of this length has had an event, or has been found by a listing. */
static double odds_of_place(const struct waits *waits, const struct wait_record *record)
{
    double listed = fmax((double)length_ns(record) - SHORT_WAIT_NS, 0) / (double)waits->period_ns;

    return 1 / (1 - (1 - 1.0 / record->odds) * (1 - fmin(listed, 1)));
}

static void charge_wait(struct waiter *waiter, const struct wait_record *record)
{
    const struct wait_place *place = waiter->wait == record->to.count ? &waiter->place : NULL;
    const uint64_t length = length_ns(record);
    struct wait_shares *shares = &waiter->shares[length >= SHORT_WAIT_NS];
    struct wait_amounts amounts;
    uint64_t *of = amounts.of;

    wait_shares_add(&waiter->shares[0], advance_clock(waiter, &record->from), NULL, 0);
    amounts = advance_clock(waiter, &record->to);
    if (place ? !place->cause : !(record->flags & WAIT_WAS_ASLEEP)) {
        of[READY_NS] += of[ASLEEP_NS];
        of[ASLEEP_NS] = 0;
    }
    of[THROTTLED_NS] = advance(&waiter->throttled_ns, record->throttled_ns);
    of[THROTTLED_NS] = MIN(of[THROTTLED_NS], of[READY_NS]);
    of[READY_NS] -= of[THROTTLED_NS];
    if (record->odds <= 1 || length >= 2 * waiter->waits->period_ns)
        give_events(waiter, place, amounts);
    else
        wait_shares_add(shares, amounts, place, odds_of_place(waiter->waits, record));
    if (shares->count == SAMPLES_A_SHARE)
        wait_shares_settle(shares, give_events, waiter);
}

void waits_add_record(struct waits *waits, const struct wait_record *record)
{
    struct process *process = programs_find(waits->plan.processes, &record->program);
    struct waiter *waiter;

    if (!process)
        return;
    waiter = enter_waiter(waits, record);
    /* Otherwise a listing has come later, and been read first. */
    if (record->to.count >= waiter->clock.count)
        charge_wait(waiter, record);
    if (record->flags & WAIT_HAS_EVENT &&
        (waiter->wait == NEVER || waiter->wait <= record->to.count))
        place_wait(waiter, record->to.count + 1,
                   &(struct wait_place){.cause = wait_cause_name(record)});
    if (record->odds > 1 || record->flags & WAIT_IS_SAMPLED) {
        process->program.needs_listing_until = clock_now() + SECOND;
        waits->listed_ns = MIN(waits->listed_ns, clock_now());
    }
    if (record->flags & WAIT_IS_LAST && waits->is_listing)
        ARRAY_APPEND(waits->ended, waits->ended_count, waiter->id);
    else if (record->flags & WAIT_IS_LAST)
        remove_waiter(waits, waiter);
}

void waits_add_event(struct waits *waits, const struct event_record *record,
                     const struct codes *codes)
{
    struct waiter *waiter = find_waiter(waits, record->program.pid, record->tid);

    if (waiter && !waiter->was_listed)
        wait_place_locate(&waiter->place, record, codes, &waits->stacks,
                          waits->plan.processes->by & BY_STACK);
}

static bool needs_holder(const struct waiter *waiter, const struct wait_record *record)
{
    return wait_cause_futex(record) && length_ns(record) >= SECOND &&
           !(waiter->wait == record->to.count && waiter->was_examined);
}

/* Gives a place to each wait of some length that lacks one. The ring is read after the listing is
 * taken, so that no record is older than that. */
static void list_process(struct waits *waits, struct process *process, struct listing *listing,
                         bool is_settling)
{
    struct listing_plan plan = {&process->program.python, &waits->stacks,
                                .wants_regions = waits->plan.wants_regions};

    listing_take(listing, waits->plan.stream, process->pid);
    waits->error = listing->error ?: waits->error;
    waits->is_listing = true;
    stream_deliver(waits->plan.stream);
    if (listing->count && !programs_find(waits->plan.processes, &listing->threads->record->program))
        listing->count = 0;
    FOR_EACH_THREAD (listing) {
        const struct wait_record *record = thread->record;
        struct waiter *waiter = enter_waiter(waits, record);
        bool is_due = record->to.count >= waiter->clock.count && length_ns(record) >= SHORT_WAIT_NS;

        thread->is_located =
            is_due && waiter->wait != record->to.count && !(record->flags & WAIT_IS_RUNNING);
        plan.finds_holders |=
            is_settling && waits->plan.processes->by & BY_DETAIL && needs_holder(waiter, record);
    }
    FOR_EACH_THREAD (listing)
        thread->is_located |= plan.finds_holders;
    listing_locate(listing, &plan);
    FOR_EACH_THREAD (listing) {
        struct waiter *waiter = enter_waiter(waits, thread->record);
        bool is_placed = waiter->wait == thread->record->to.count;

        if (!thread->is_located ||
            (waiter->wait != NEVER && waiter->wait > thread->record->to.count))
            continue;
        waits->denied = reader_was_denied() ? process->pid : waits->denied;
        if (!is_placed || thread->holder)
            place_wait(waiter, thread->record->to.count, &thread->place);
        waiter->was_listed = true;
        waiter->was_examined = plan.finds_holders;
    }
}

static void release_listing(struct waits *waits, struct listing *listing)
{
    listing_release(listing);
    for (size_t i = 0; i < waits->ended_count; i++) {
        struct waiter *waiter =
            find_waiter(waits, (uint32_t)(waits->ended[i] >> 32), (uint32_t)waits->ended[i]);

        if (waiter)
            remove_waiter(waits, waiter);
    }
    free(waits->ended);
    waits->ended = NULL;
    waits->ended_count = 0;
    waits->is_listing = false;
}

void waits_begin(struct waits *waits, struct process *process)
{
    struct listing listing;

    list_process(waits, process, &listing, false);
    /* What follows for a thread that is running is no sleep. */
    FOR_EACH_THREAD (&listing) {
        struct waiter *waiter = enter_waiter(waits, thread->record);

        if (waiter->wait == NEVER && !(thread->record->flags & WAIT_IS_ASLEEP))
            place_wait(waiter, thread->record->to.count, &(struct wait_place){0});
    }
    release_listing(waits, &listing);
}

uint64_t waits_due(const struct waits *waits)
{
    return waits->listed_ns == NEVER ? NEVER : waits->listed_ns + waits->period_ns;
}

void waits_update(struct waits *waits)
{
    uint64_t now = clock_now(), before_ns;

    if (now < waits_due(waits))
        return;
    before_ns = clock_own_cpu();
    waits->listed_ns = NEVER;
    FOR_EACH_PROCESS (waits->plan.processes) {
        struct listing listing;

        if (process->program.needs_listing_until < now)
            continue;
        list_process(waits, process, &listing, false);
        release_listing(waits, &listing);
        waits->listed_ns = now;
    }
    waits->period_ns =
        MAX((7 * waits->period_ns + (clock_own_cpu() - before_ns) * REST_PER_WORK) / 8,
            SHORTEST_PERIOD);
}

/* The CPU time of a running thread is behind by up to a tick of the scheduler's. */
static bool has_waited(const struct waiter *waiter, const struct wait_record *record)
{
    if (record->to.count < waiter->clock.count ||
        (record->from.asleep_ns && record->from.count + 1 != record->to.count))
        return false;
    return !(record->flags & WAIT_IS_RUNNING) || record->to.count > waiter->clock.count ||
           record->to.asleep_ns + record->to.ready_ns >
               waiter->clock.asleep_ns + waiter->clock.ready_ns + SCHEDULER_TICK;
}

static void settle_process(struct waits *waits, struct process *process)
{
    struct listing listing;

    list_process(waits, process, &listing, true);
    FOR_EACH_THREAD (&listing) {
        struct waiter *waiter = enter_waiter(waits, thread->record);

        if (has_waited(waiter, thread->record))
            charge_wait(waiter, thread->record);
    }
    release_listing(waits, &listing);
}

/* Leaves out the stacks that no wait is at any more. */
static void renew_stacks(struct waits *waits)
{
    struct stacks kept = {0};

    for (struct waiter *waiter = waits->table; waiter; waiter = waiter->hh.next) {
        if (waiter->place.stack) /* NOLINT(clang-analyzer-unix.Malloc) */
            stacks_add(&kept, waiter->place.stack, &waiter->place.stack);
    }
    stacks_clear(&waits->stacks);
    waits->stacks = kept;
}

static void report_losses(struct waits *waits, struct result *result)
{
    uint64_t lost = stream_take_lost_waits(waits->plan.stream);

    if (lost)
        result_warn(result, PROBLEM_FELL_BEHIND,
                    "%" PRIu64 " waits are misplaced or left out, as the collector fell "
                    "behind or there were too many threads; narrow the target",
                    lost);
    if (waits->denied)
        result_warn(result, PROBLEM_NO_PRIVILEGE,
                    "some waits of process %d are at no place, as "
                    "reading it needs CAP_SYS_PTRACE; run vmtally with sudo",
                    waits->denied);
    if (waits->error)
        result_warn(result, PROBLEM_LOST_TIME,
                    "some waits may be left out, as threads could not be listed: %s",
                    strerror(-waits->error));
    result->exact &= !lost && !waits->denied && !waits->error;
    waits->denied = waits->error = 0;
}

void waits_settle(struct waits *waits, struct result *result)
{
    struct waiter *waiter, *next;

    waits->settlings++;
    FOR_EACH_PROCESS (waits->plan.processes) {
        if (program_is_running(&process->program) && process->program.is_readable)
            settle_process(waits, process);
    }
    HASH_ITER (hh, waits->table, waiter, next) {
        settle_shares(waiter);
        if (waiter->settled + 1 < waits->settlings)
            remove_waiter(waits, waiter);
    }
    renew_stacks(waits);
    report_losses(waits, result);
}
