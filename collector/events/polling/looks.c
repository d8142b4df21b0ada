/* A thread's time asleep is known in sum, by its accounts. A wait gets the part from the first poll
 * that finds it to the last, and is also a sample of the rest. Time in the run queue is shared out
 * among the places that the thread was found at before and after. */
#include "events/polling/looks.h"

#include <errno.h>
#include <sys/param.h>

#include "base/clock.h"
#include "events/wait_cause.h"

#define TRIES 4
#define EARLY_NS 20000   /* by so much, the scheduler's clock may differ from ours */
#define LATE_DISCOUNT 64 /* so a late poll's sample matters only where there is no other */
#define LONG_GAP 2       /* periods; polls that are on time are closer */

enum { OF_SLEEP, OF_QUEUE, OF_GAP }; /* a waiter's shares */

struct look {
    struct reading reading;
    struct wait_record record;
    const struct frames *frames;
    bool fits;                              /* they go with its state */
    uint64_t place;                         /* a hash of them */
    uint64_t sleeps, preemptions, arrivals; /* since the last look */
};

static bool is_same(const struct thread_accounts *a, const struct thread_accounts *b)
{
    return a->cpu_ns == b->cpu_ns && a->arrivals == b->arrivals;
}

static uint64_t hash_frames(const struct event_record *event)
{
    uint64_t hash = 1;

    for (uint32_t i = 0; i < event->depth; i++)
        hash = (hash ^ event->frames[i].code << 24 ^ event->frames[i].unit) * 0x9E3779B97F4A7C15;
    return hash ^ hash >> 32;
}

static bool has_moved(const struct polled_thread *thread, const struct thread_accounts *then)
{
    struct thread_accounts now;

    return proc_thread_accounts(&thread->files, &now) || !is_same(&now, then);
}

/* A thread can wake before its frames are read. To leave it out would favour the longer sleeps, so
 * we try for the next, which is likely to be the same. Returns whether they fit its state. */
static bool read_frames(const struct looks *looks, const struct polled_thread *thread,
                        struct look *look)
{
    const uint32_t unfit =
        EVENT_IS_LOST | (look->record.flags & WAIT_IS_ASLEEP ? EVENT_IS_ACTIVE : 0);
    bool fits = false;

    for (int i = 0; i < TRIES && !fits; i++) {
        reader_begin(&looks->program.id, &looks->python);
        look->frames =
            reader_unwind(&look->record, wait_cause_futex(&look->record), looks->plan->regions);
        fits =
            !(look->frames->record->flags & unfit) || (!(look->record.flags & WAIT_IS_RUNNING) &&
                                                       !has_moved(thread, &look->reading.accounts));
    }
    look->place = hash_frames(look->frames->record);
    return fits;
}

/* It would be running, had we not taken its CPU at the poll's random moment. */
static bool was_preempted_by_us(const struct looks *looks, const struct polled_thread *thread)
{
    return proc_thread_left_cpu(&thread->files) - (looks->time->due_ns - EARLY_NS) <
           EARLY_NS + POLL_LATE_NS;
}

/* Any other preempted thread is a poor sample, as the kernel prefers some system calls for that.
 * One that has just been woken is none, as its frames are those of its sleep. */
static void add_tick(struct looks *looks, const struct polled_thread *thread,
                     const struct look *look)
{
    struct event_record *event = look->frames->record;
    bool is_preempted = !(look->record.flags & (WAIT_IS_RUNNING | WAIT_IS_ASLEEP)) &&
                        look->reading.status.state == 'R' && look->preemptions;
    bool is_fair = look->record.flags & WAIT_IS_RUNNING ||
                   (is_preempted && was_preempted_by_us(looks, thread));

    if (!is_fair && !(is_preempted && (!look->sleeps || event->flags & EVENT_IS_ACTIVE)))
        return;
    event->kind = RECORD_EVENT;
    event->trigger = TRIGGER_TICK;
    event->time_ns = look->reading.time_ns;
    event->tid = look->record.tid;
    event->flags |= look->record.flags & WAIT_IS_FIRST_THREAD ? EVENT_IS_FIRST_THREAD : 0;
    memcpy(event->thread_name, look->record.thread_name, sizeof(event->thread_name));
    ticks_add(&looks->ticks, event, is_fair);
}

/* Ends the sleep that the last look found. It may have been woken long before it ran. */
static void end_sleep(const struct looks *looks, const struct polled_thread *thread,
                      struct waiter *waiter, uint64_t most_asleep_ns)
{
    const struct thread_accounts *then = &thread->last.accounts;
    struct wait_record record;

    memset(&record, 0, WAIT_RECORD_HEAD);
    record.flags = WAIT_WAS_ASLEEP;
    record.odds = 1;
    record.to.asleep_ns = MIN(looks->polled_ns - then->cpu_ns - then->ready_ns, most_asleep_ns);
    record.to.count = thread->last.status.sleeps + thread->last.status.preemptions;
    record.to.time_ns = looks->polled_ns;
    waiter_charge(waiter, &record);
}

/* How far the thread has surely slept. */
static uint64_t least_asleep_ns(const struct wait_record *record)
{
    struct timespec tick = {0};

    if (record->flags & WAIT_IS_ASLEEP)
        return record->to.asleep_ns;
    clock_getres(CLOCK_MONOTONIC_COARSE, &tick);
    return record->flags & WAIT_IS_RUNNING ? record->to.asleep_ns - (uint64_t)tick.tv_nsec : 0;
}

/* Since the last poll, if we have been held up; otherwise 0. */
static uint64_t long_gap_ns(const struct looks *looks, const struct polled_thread *thread,
                            const struct look *look)
{
    const uint64_t gap_ns = look->reading.time_ns - looks->polled_ns;

    return thread->last.time_ns && gap_ns >= LONG_GAP * looks->ticks.poll_ns ? gap_ns : 0;
}

/* How much of that gap is in the present wait, or 0 if the kernel does not say. */
static uint64_t off_cpu_ns(const struct polled_thread *thread, const struct look *look,
                           uint64_t gap_ns)
{
    uint64_t off_ns;

    if (!gap_ns || look->record.flags & WAIT_IS_RUNNING)
        return 0;
    off_ns = look->reading.time_ns - proc_thread_left_cpu(&thread->files);
    return off_ns <= gap_ns ? off_ns : 0;
}

/* The samples would spread a long gap over waits that lie outside it. The sleeps in it share it
 * evenly instead, as far as `off_ns` does not tell. Returns the part of the present sleep. That of
 * the one just ended is owed to it, as a thread in the queue does not show how long it has slept.
 */
static uint64_t split_gap(struct polled_thread *thread, struct waiter *waiter,
                          const struct look *look, uint64_t gap_ns, uint64_t off_ns)
{
    const uint64_t to_ns = look->record.to.asleep_ns;
    const uint64_t slept_ns = to_ns - MIN(to_ns, waiter->clock.asleep_ns);
    const uint64_t sleeps = look->sleeps + thread->has_slept;
    const bool is_new_sleep = look->record.flags & WAIT_IS_ASLEEP && look->sleeps;

    if (is_new_sleep && !off_ns)
        off_ns = MIN(slept_ns / sleeps, gap_ns);
    off_ns = MIN(off_ns, slept_ns);
    if (thread->flags & WAIT_IS_ASLEEP) {
        thread->owed_ns = (slept_ns - off_ns) / (sleeps - is_new_sleep);
        waiter_sample(waiter, &waiter->shares[OF_GAP], (struct wait_amounts){.of[ASLEEP_NS] = 1});
    }
    return is_new_sleep ? off_ns : 0;
}

/* Takes it from `asleep`. */
static void pay_owed(const struct polled_thread *thread, struct waiter *waiter,
                     struct wait_amounts *asleep)
{
    struct wait_shares *gap = &waiter->shares[OF_GAP];

    if (!gap->count)
        return;
    gap->sum.of[ASLEEP_NS] = MIN(thread->owed_ns, asleep->of[ASLEEP_NS]);
    asleep->of[ASLEEP_NS] -= gap->sum.of[ASLEEP_NS];
    waiter_settle(waiter, gap);
}

/* Adds what the accounts have grown by to the shares, and gives the time in the queue. The last
 * `present_ns` are left for the end of the present sleep. */
static uint64_t add_growth(const struct polled_thread *thread, struct waiter *waiter,
                           struct look *look, uint64_t present_ns)
{
    struct wait_record *record = &look->record;
    struct wait_amounts queued, asleep;

    record->to.asleep_ns = least_asleep_ns(record) - present_ns;
    record->to.time_ns -= present_ns;
    record->to.count -= !!(record->flags & WAIT_IS_ASLEEP); /* end_sleep() counts that one */
    /* What is left for one that has not slept has been taken by interrupts or a hypervisor. */
    queued = waiter_advance(waiter, record, look->sleeps || thread->has_slept);
    record->to.count += !!(record->flags & WAIT_IS_ASLEEP);
    asleep = queued;
    asleep.of[READY_NS] = asleep.of[THROTTLED_NS] = 0;
    asleep.of[WAITS] -= MIN(queued.of[WAITS], look->preemptions);
    queued.of[ASLEEP_NS] = 0;
    queued.of[WAITS] -= asleep.of[WAITS];
    if (record->flags & (WAIT_IS_ASLEEP | WAIT_IS_RUNNING))
        pay_owed(thread, waiter, &asleep);
    wait_shares_add(&waiter->shares[OF_SLEEP], asleep);
    wait_shares_add(&waiter->shares[OF_QUEUE], queued);
    return queued.of[READY_NS] + queued.of[THROTTLED_NS];
}

static void sample_queue(struct waiter *waiter, uint64_t ready_ns, uint64_t preemptions)
{
    if (ready_ns || preemptions)
        waiter_sample(
            waiter, &waiter->shares[OF_QUEUE],
            (struct wait_amounts){
                .of = {[READY_NS] = ready_ns, [THROTTLED_NS] = ready_ns, [WAITS] = preemptions}});
}

static void add_wait(const struct looks *looks, struct polled_thread *thread, struct look *look)
{
    struct wait_record *record = &look->record;
    struct waiter *waiter = waiters_enter(looks->waiters, record);
    bool was_off_cpu = thread->last.time_ns && !(thread->flags & WAIT_IS_RUNNING);
    bool is_asleep = record->flags & WAIT_IS_ASLEEP;
    const uint64_t gap_ns = long_gap_ns(looks, thread, look);
    const uint64_t off_ns = off_cpu_ns(thread, look, gap_ns);
    struct wait_place place = {0};
    uint64_t ready_ns, first_ns;

    if (thread->flags & WAIT_IS_ASLEEP)
        end_sleep(looks, thread, waiter, record->to.asleep_ns - off_ns);
    /* A short sleep stands for as many as there were around it. */
    if (thread->flags & WAIT_IS_ASLEEP && waiter->place.stack &&
        looks->polled_ns <= thread->last.time_ns)
        waiter_sample(
            waiter, &waiter->shares[OF_SLEEP],
            (struct wait_amounts){.of = {[WAITS] = thread->sleeps_before + look->sleeps}});
    ready_ns = add_growth(thread, waiter, look,
                          gap_ns ? split_gap(thread, waiter, look, gap_ns, off_ns) : 0);
    first_ns = was_off_cpu ? ready_ns / MAX(look->arrivals, 1) : 0;
    sample_queue(waiter, first_ns, 0);
    if (record->flags & WAIT_IS_RUNNING && ready_ns == first_ns && !look->preemptions)
        return;
    reading_add_file(&thread->files, look->place, record);
    place.cause = wait_cause_name(record);
    if (look->fits)
        wait_place_locate(&place, look->frames->record, look->frames->codes, NULL,
                          &looks->waiters->stacks, looks->waiters->plan.processes->by & BY_STACK);
    waiter_place(waiter, record->to.count, &place);
    sample_queue(waiter, ready_ns - first_ns, is_asleep ? 0 : look->preemptions);
    if (is_asleep && look->sleeps && look->fits)
        waiter_sample(waiter, &waiter->shares[OF_SLEEP],
                      (struct wait_amounts){
                          .of = {[ASLEEP_NS] = looks->ticks.poll_ns /
                                               (looks->time->is_on_time ? 1 : LATE_DISCOUNT)}});
}

/* A new thread has its start to be charged, but for the sleep in that. */
static void begin_thread(const struct looks *looks, struct polled_thread *thread, struct look *look)
{
    if (looks->has_past) {
        thread->last = look->reading;
        thread->last.time_ns = 0;
    } else {
        look->record.from = (struct wait_clock){.asleep_ns = look->record.to.asleep_ns,
                                                .time_ns = look->record.to.time_ns};
    }
    if (looks->waiters)
        waiters_enter(looks->waiters, &look->record);
    thread->account.clock_ns = look->reading.accounts.cpu_ns;
}

int looks_take(struct looks *looks, struct polled_thread *thread)
{
    const struct reading *last = &thread->last;
    struct look look;
    int err;

    if (thread->flags & WAIT_IS_ASLEEP && !has_moved(thread, &last->accounts))
        return 0;
    err = reading_take(&look.reading, &thread->files, &looks->program, &look.record);
    /* Or it is still in the queue. */
    if (err || (last->time_ns &&
                !((thread->flags | look.record.flags) & (WAIT_IS_ASLEEP | WAIT_IS_RUNNING)) &&
                is_same(&look.reading.accounts, &last->accounts)))
        return err;
    look.fits = read_frames(looks, thread, &look);
    if (!last->time_ns)
        begin_thread(looks, thread, &look);
    /* The count falls if another thread calls exec, and so takes this one's ID. */
    look.sleeps = look.reading.status.sleeps - MIN(look.reading.status.sleeps, last->status.sleeps);
    look.preemptions = look.reading.status.preemptions - last->status.preemptions;
    look.arrivals = look.reading.accounts.arrivals - last->accounts.arrivals;
    if (looks->time->due_ns && looks->plan->triggers & 1 << TRIGGER_TICK)
        add_tick(looks, thread, &look);
    if (looks->waiters)
        add_wait(looks, thread, &look);
    thread->has_slept =
        look.record.flags & WAIT_IS_ASLEEP ||
        (!(look.record.flags & WAIT_IS_RUNNING) && (thread->has_slept || look.sleeps));
    thread->last = look.reading;
    thread->flags = look.record.flags;
    thread->sleeps_before = look.sleeps;
    return 1;
}

void looks_end(struct looks *looks, struct polled_thread *thread)
{
    const uint32_t tid = thread->last.status.own_tid;
    struct waiter *waiter =
        looks->waiters ? waiters_find(looks->waiters, looks->program.id.pid, tid) : NULL;

    if (waiter && thread->flags & WAIT_IS_ASLEEP)
        end_sleep(looks, thread, waiter, NEVER);
    if (waiter)
        waiter_remove(waiter->waiters, waiter);
    ticks_weigh_thread(&looks->ticks, tid, &thread->account, thread->last.accounts.cpu_ns);
    looks->ticks.shared_ns += thread->account.owed_ns;
    proc_thread_close(&thread->files);
}
