/* Each thread's waits, as far as they have been made into events. Its time off the CPU is the
 * growth of its wait_clock, so the sum is exact whichever records come. */
#ifndef EVENTS_WAITERS_H
#define EVENTS_WAITERS_H

#include "events/event.h"
#include "events/wait_shares.h"

struct waits_plan {
    struct stream *stream; /* NULL without BPF */
    struct processes *processes;
    bool wants_regions;
    void (*on_event)(void *context, struct event *event);
    void *context;
    struct natives *natives; /* may be NULL */
};

struct waiters {
    struct waits_plan plan;
    struct waiter *table;
    struct stacks stacks; /* of the places, which outlast a result */
    uint64_t settlings;   /* how many results have been taken */
    uint64_t period_ns;   /* of the listings */
};

struct waiter {
    uint64_t id; /* the PID and the thread's ID */
    struct waiters *waiters;
    struct program_id program;
    uint64_t cgroup;
    bool is_first;
    char name[sizeof(((struct wait_record *)0)->thread_name)];
    uint64_t settled; /* the last settling that found it */

    /* How far its waits have been given out, or added to `shares`. */
    struct wait_clock clock;
    __u64 throttled_ns;
    struct wait_shares shares[3]; /* with BPF, of those under SHORT_WAIT_NS and of the longer */

    uint64_t wait; /* the number of the one that these three are of */
    struct wait_place place;
    bool was_listed;
    bool was_examined; /* for the holder of its lock */
    UT_hash_handle hh;
};

struct waiter *waiters_find(const struct waiters *waiters, uint32_t pid, uint32_t tid);

/* Finds or adds. A new one is charged from the start of its wait, if BPF has seen that. */
struct waiter *waiters_enter(struct waiters *waiters, const struct wait_record *record);
void waiter_remove(struct waiters *waiters, struct waiter *waiter);

/* Says where the wait of that number is. It takes the place. */
void waiter_place(struct waiter *waiter, uint64_t wait, struct wait_place *place);

/* Gives the events of all waiting up to the record, or keeps some for waiter_settle_shares(). */
void waiter_charge(struct waiter *waiter, const struct wait_record *record);
void waiter_settle(struct waiter *waiter, struct wait_shares *shares);
void waiter_settle_shares(struct waiter *waiter);

/* Without BPF. The first takes all waiting up to the record, for its caller to share out. The
 * second makes the present place a sample of those shares, and adds nothing to their sum. */
struct wait_amounts waiter_advance(struct waiter *waiter, const struct wait_record *record,
                                   bool has_slept);
void waiter_sample(struct waiter *waiter, struct wait_shares *shares, struct wait_amounts weights);

/* Whether a listing's record has anything to charge. */
bool waiter_has_waited(const struct waiter *waiter, const struct wait_record *record);

uint64_t wait_length_ns(const struct wait_record *record);

#endif
