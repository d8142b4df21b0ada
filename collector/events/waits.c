#include "events/waits.h"

#include <inttypes.h>
#include <sys/param.h>

#include "base/array.h"
#include "base/clock.h"
#include "events/wait_cause.h"
#include "process/programs.h"

#define SHORTEST_PERIOD (10 * MILLISECOND) /* of the listings */
#define REST_PER_WORK 200

struct waits {
    struct waiters waiters;
    uint64_t listed_ns; /* NEVER while no listing is needed */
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

    *waits = (struct waits){{*plan, .period_ns = SHORTEST_PERIOD}, .listed_ns = NEVER};
    return waits;
}

void waits_free(struct waits *waits)
{
    if (!waits)
        return;
    while (waits->waiters.table)
        waiter_remove(&waits->waiters, waits->waiters.table);
    stacks_clear(&waits->waiters.stacks);
    free(waits);
}

struct waiters *waits_waiters(struct waits *waits)
{
    return &waits->waiters;
}

void waits_add_record(struct waits *waits, const struct wait_record *record)
{
    struct process *process = programs_find(waits->waiters.plan.processes, &record->program);
    struct waiter *waiter;

    if (!process)
        return;
    waiter = waiters_enter(&waits->waiters, record);
    /* Otherwise a listing has come later, and been read first. */
    if (record->to.count >= waiter->clock.count)
        waiter_charge(waiter, record);
    if (record->flags & WAIT_HAS_EVENT &&
        (waiter->wait == NEVER || waiter->wait <= record->to.count))
        waiter_place(waiter, record->to.count + 1,
                     &(struct wait_place){.cause = wait_cause_name(record)});
    if (record->odds > 1 || record->flags & WAIT_IS_SAMPLED) {
        process->program.needs_listing_until = clock_now() + SECOND;
        waits->listed_ns = MIN(waits->listed_ns, clock_now());
    }
    if (record->flags & WAIT_IS_LAST && waits->is_listing)
        ARRAY_APPEND(waits->ended, waits->ended_count, waiter->id);
    else if (record->flags & WAIT_IS_LAST)
        waiter_remove(&waits->waiters, waiter);
}

void waits_add_event(struct waits *waits, const struct event_record *record,
                     const struct codes *codes, const struct c_stack *c_stack)
{
    struct waiter *waiter = waiters_find(&waits->waiters, record->program.pid, record->tid);

    if (waiter && !waiter->was_listed)
        wait_place_locate(&waiter->place, record, codes, c_stack, &waits->waiters.stacks,
                          waits->waiters.plan.processes->by & BY_STACK);
}

static bool needs_holder(const struct waiter *waiter, const struct wait_record *record)
{
    return wait_cause_futex(record) && wait_length_ns(record) >= SECOND &&
           !(waiter->wait == record->to.count && waiter->was_examined);
}

/* Without BPF, a thread that has moved on since the last poll is left to the next. */
static bool is_left_to_poll(const struct waiter *waiter, const struct wait_record *record)
{
    return !waiter->waiters->plan.stream &&
           (waiter->wait != record->to.count || !(record->flags & WAIT_IS_ASLEEP));
}

/* Gives a place to each wait of some length that lacks one. The ring is read after the listing is
 * taken, so that no record is older than that. */
static void list_process(struct waits *waits, struct process *process, struct listing *listing,
                         bool is_settling)
{
    struct listing_plan plan = {&process->program.python, &waits->waiters.stacks,
                                .natives = waits->waiters.plan.natives,
                                .wants_regions = waits->waiters.plan.wants_regions};

    listing_take(listing, waits->waiters.plan.stream, process->pid);
    waits->error = listing->error ?: waits->error;
    waits->is_listing = true;
    stream_deliver(waits->waiters.plan.stream);
    if (listing->count &&
        !programs_find(waits->waiters.plan.processes, &listing->threads->record->program))
        listing->count = 0;
    FOR_EACH_THREAD (listing) {
        const struct wait_record *record = thread->record;
        struct waiter *waiter = waiters_enter(&waits->waiters, record);
        bool is_due =
            record->to.count >= waiter->clock.count && wait_length_ns(record) >= SHORT_WAIT_NS;

        thread->is_located =
            is_due && waiter->wait != record->to.count && !(record->flags & WAIT_IS_RUNNING);
        plan.finds_holders |= is_settling && waits->waiters.plan.processes->by & BY_DETAIL &&
                              needs_holder(waiter, record);
    }
    FOR_EACH_THREAD (listing)
        thread->is_located |= plan.finds_holders;
    listing_locate(listing, &plan);
    FOR_EACH_THREAD (listing) {
        struct waiter *waiter = waiters_enter(&waits->waiters, thread->record);
        bool is_placed = waiter->wait == thread->record->to.count;

        if (!thread->is_located || is_left_to_poll(waiter, thread->record) ||
            (waiter->wait != NEVER && waiter->wait > thread->record->to.count))
            continue;
        waits->denied = reader_was_denied() ? process->pid : waits->denied;
        if (!is_placed || thread->holder)
            waiter_place(waiter, thread->record->to.count, &thread->place);
        waiter->was_listed = true;
        waiter->was_examined = plan.finds_holders;
    }
}

static void release_listing(struct waits *waits, struct listing *listing)
{
    listing_release(listing);
    for (size_t i = 0; i < waits->ended_count; i++) {
        struct waiter *waiter = waiters_find(&waits->waiters, (uint32_t)(waits->ended[i] >> 32),
                                             (uint32_t)waits->ended[i]);

        if (waiter)
            waiter_remove(&waits->waiters, waiter);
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
        struct waiter *waiter = waiters_enter(&waits->waiters, thread->record);

        if (waiter->wait == NEVER && !(thread->record->flags & WAIT_IS_ASLEEP))
            waiter_place(waiter, thread->record->to.count, &(struct wait_place){0});
    }
    release_listing(waits, &listing);
}

uint64_t waits_due(const struct waits *waits)
{
    return waits->listed_ns == NEVER ? NEVER : waits->listed_ns + waits->waiters.period_ns;
}

void waits_update(struct waits *waits)
{
    uint64_t now = clock_now(), before_ns;

    if (now < waits_due(waits))
        return;
    before_ns = clock_own_cpu();
    waits->listed_ns = NEVER;
    FOR_EACH_PROCESS (waits->waiters.plan.processes) {
        struct listing listing;

        if (process->program.needs_listing_until < now)
            continue;
        list_process(waits, process, &listing, false);
        release_listing(waits, &listing);
        waits->listed_ns = now;
    }
    waits->waiters.period_ns =
        MAX((7 * waits->waiters.period_ns + (clock_own_cpu() - before_ns) * REST_PER_WORK) / 8,
            SHORTEST_PERIOD);
}

static void settle_process(struct waits *waits, struct process *process)
{
    struct listing listing;

    list_process(waits, process, &listing, true);
    FOR_EACH_THREAD (&listing) {
        struct waiter *waiter = waiters_enter(&waits->waiters, thread->record);

        if (waiter_has_waited(waiter, thread->record) && !is_left_to_poll(waiter, thread->record))
            waiter_charge(waiter, thread->record);
    }
    release_listing(waits, &listing);
}

/* Leaves out the stacks that no wait is at any more. */
static void renew_stacks(struct waits *waits)
{
    struct stacks kept = {0};

    for (struct waiter *waiter = waits->waiters.table; waiter; waiter = waiter->hh.next) {
        if (waiter->place.stack) /* NOLINT(clang-analyzer-unix.Malloc) */
            stacks_add(&kept, waiter->place.stack, &waiter->place.stack);
    }
    stacks_clear(&waits->waiters.stacks);
    waits->waiters.stacks = kept;
}

static void report_losses(struct waits *waits, struct result *result)
{
    uint64_t lost = stream_take_lost_waits(waits->waiters.plan.stream);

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

    waits->waiters.settlings++;
    FOR_EACH_PROCESS (waits->waiters.plan.processes) {
        if (program_is_running(&process->program) && process->program.is_readable)
            settle_process(waits, process);
    }
    HASH_ITER (hh, waits->waiters.table, waiter, next) {
        waiter_settle_shares(waiter);
        if (waiter->settled + 1 < waits->waiters.settlings)
            waiter_remove(&waits->waiters, waiter);
    }
    renew_stacks(waits);
    report_losses(waits, result);
}
