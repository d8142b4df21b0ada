#include "explain/contention.h"

#include <errno.h>
#include <math.h>
#include <stdio.h>

#define HOLD "gil.hold_ns"
#define FORCED "gil.forced_switches"
#define WAITS "gil.waits"
#define WAIT "gil.wait_ns"

#define LEAST_SWITCHES 3
#define OFTEN 0.5
#define MOSTLY 0.75

/* The detail of a hold and of a wait is the holder's name. */
static struct key holder_of(const struct charge *charge)
{
    return (struct key){.by = BY_DETAIL, .detail = charge->row->key.detail};
}

static int add_to_threads(const struct charges *charges, const struct charge *charge,
                          struct result *threads)
{
    const struct key *key = &charge->row->key, holder = holder_of(charge);
    char nameless[32];
    const struct key waiter = {.by = BY_DETAIL, .detail = key->thread[0] ? key->thread : nameless};

    snprintf(nameless, sizeof(nameless), "thread %u", key->tid);
    return result_add_row(threads, &holder, HOLD, charge_value(charges, charge, HOLD))
               ?: result_add_row(threads, &holder, FORCED, charge_value(charges, charge, FORCED))
               ?: result_add_row(threads, &waiter, WAITS, charge_value(charges, charge, WAITS));
}

/* The part of a thread's waits that followed a forced switch, and not a call that lets the GIL go.
 */
static double forced_part(const struct result *threads, const struct key *holder)
{
    double forced = (double)result_value(threads, holder, FORCED);

    return forced < LEAST_SWITCHES ? 0
                                   : forced / fmax((double)result_value(threads, holder, WAITS), 1);
}

static uint64_t hogged_ns(const struct charges *charges, const struct charge *charge,
                          const struct result *threads)
{
    const struct key holder = holder_of(charge);
    uint64_t held = charge_value(charges, charge, HOLD);

    return held && forced_part(threads, &holder) >= OFTEN ? held : 0;
}

int contention_blame(const struct charges *charges, struct result *threads)
{
    FOR_EACH_CHARGE (charges) {
        int err = add_to_threads(charges, charge, threads);

        if (err)
            return err;
    }
    FOR_EACH_CHARGE (charges)
        charge->route->charged->accounts[CAUSE_GIL].blamed +=
            (double)hogged_ns(charges, charge, threads);
    return 0;
}

/* `hogs` gets a row for each thread that hogs here. */
static int add_holds(const struct charges *charges, const struct result *threads,
                     const struct line *function, struct result *evidence, struct result *hogs)
{
    FOR_EACH_CHARGE (charges) {
        const struct key holder = holder_of(charge);
        const struct key hog = {.by = BY_THREAD, .tid = charge->row->key.tid, .thread = ""};
        uint64_t held;
        int err;

        if (charge->route->charged->function != function)
            continue;
        held = hogged_ns(charges, charge, threads);
        err = result_add(evidence, FORCED, charge_value(charges, charge, FORCED))
                  ?: result_add(evidence, HOLD, held)
                  ?: result_add_row(evidence, &holder, HOLD, held);
        if (!err && held)
            err = result_add_row(hogs, &hog, HOLD, held);
        if (err)
            return err;
    }
    return 0;
}

static int add_waits(const struct charges *charges, const struct result *threads,
                     struct finding *finding)
{
    const struct result *result = charges->result;
    /* Without threads, the waits of each process are taken for one thread's. */
    double wall_ns = (double)result->nanoseconds *
                     (result->by & BY_THREAD ? 1 : fmax((double)result->processes, 1));

    FOR_EACH_CHARGE (charges) {
        const struct key holder = holder_of(charge);
        struct key waiter = charge->row->key;
        uint64_t waited = charge_value(charges, charge, WAIT);
        uint64_t here = waited ? result_value(finding->evidence, &holder, HOLD) : 0;
        uint64_t held = here ? result_value(threads, &holder, HOLD) : 0;
        int err;

        if (!here || (forced_part(threads, &holder) < MOSTLY && here < held / 2))
            continue;
        waiter.by &= BY_THREAD;
        waited = (unsigned __int128)waited * here / held;
        err = result_add(finding->evidence, WAIT, waited)
                  ?: result_add_row(finding->evidence, &waiter, WAIT, waited);
        if (err)
            return err;
        waited = waiter.by ? result_value(finding->evidence, &waiter, WAIT)
                           : result_total(finding->evidence, WAIT);
        if (wall_ns > 0)
            finding->share = fmax(finding->share, fmin((double)waited / wall_ns, 1));
    }
    return 0;
}

/* The threads of a pool take turns to wait, so no one of them shows what the hog costs. */
static double pooled_share(const struct result *result, const struct result *evidence, size_t hogs)
{
    double ns = fmin((double)result_total(evidence, WAIT), (double)result_total(evidence, HOLD));
    double wall_ns = (double)result->nanoseconds * (double)hogs;

    return result->by & BY_THREAD && wall_ns > 0 ? fmin(ns / wall_ns, 1) : 0;
}

int contention_measure(const struct charges *charges, const struct result *threads,
                       const struct line *function, struct finding *finding)
{
    struct result *hogs = result_new();
    int err = hogs ? add_holds(charges, threads, function, finding->evidence, hogs) : -ENOMEM;

    finding->share = 0;
    if (!err)
        err = add_waits(charges, threads, finding);
    if (!err)
        finding->share = fmax(finding->share, pooled_share(charges->result, finding->evidence,
                                                           result_row_count(hogs)));
    result_free(hogs);
    return err;
}
