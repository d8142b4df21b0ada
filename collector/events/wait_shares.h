/* Shares out waits whose sum is known, but whose places are known only for a sample. Each sampled
 * wait stands for as many as its odds say, and all are then scaled to the sum. */
#ifndef EVENTS_WAIT_SHARES_H
#define EVENTS_WAIT_SHARES_H

#include "events/listing.h"

enum wait_amount { ASLEEP_NS, READY_NS, THROTTLED_NS, WAITS, WAIT_AMOUNTS };

struct wait_amounts {
    uint64_t of[WAIT_AMOUNTS];
    uint64_t from_ns, to_ns; /* the time in which they lie */
};

static inline uint64_t wait_amounts_ns(const struct wait_amounts *amounts)
{
    return amounts->of[ASLEEP_NS] + amounts->of[READY_NS] + amounts->of[THROTTLED_NS];
}

/* All zeros is empty. */
struct wait_shares {
    struct wait_amounts sum;
    struct wait_amounts latest; /* the part of that since the last sample */
    struct wait_sample *samples;
    size_t count;
};

/* `place` is NULL for what no sample can stand for. */
typedef void wait_visitor(void *context, const struct wait_place *place,
                          struct wait_amounts amounts);

void wait_shares_add(struct wait_shares *shares, struct wait_amounts amounts);

/* Adds nothing to the sum. The place is copied. */
void wait_shares_sample(struct wait_shares *shares, struct wait_amounts weights,
                        const struct wait_place *place, double odds);

/* Gives out exactly the sum, and empties the shares. A sample's share lies in the time since the
 * last, as far as the thread has waited then. */
void wait_shares_settle(struct wait_shares *shares, wait_visitor *visit, void *context);

#endif
