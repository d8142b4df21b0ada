/* Functions that keep the GIL while other threads wait for it. It needs the patched VM's counts.
 *
 * Any busy thread keeps others waiting. Only a CPU-bound one is at fault: one that mostly has to be
 * made to give the GIL up, or often has to and spends most of its time in one function. */
#include <math.h>

#include "explain/evidence.h"
#include "explain/search.h"
#include "model/kind.h"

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

static void add_to_threads(const struct charges *charges, const struct charge *charge,
                           struct result *threads)
{
    const struct key *key = &charge->row->key, holder = holder_of(charge);
    char nameless[32];
    const struct key waiter = {.by = BY_DETAIL, .detail = key->thread[0] ? key->thread : nameless};

    snprintf(nameless, sizeof(nameless), "thread %u", key->tid);
    result_add_row(threads, &holder, HOLD, charge_value(charges, charge, HOLD));
    result_add_row(threads, &holder, FORCED, charge_value(charges, charge, FORCED));
    result_add_row(threads, &waiter, WAITS, charge_value(charges, charge, WAITS));
}

/* The part of a thread's waits that followed a forced switch, not a call that lets the GIL go. */
static double forced_part(const struct result *threads, const struct key *holder)
{
    double forced = (double)result_value(threads, holder, FORCED);

    return forced < LEAST_SWITCHES ? 0
                                   : forced / fmax((double)result_value(threads, holder, WAITS), 1);
}

static uint64_t cpu_bound_hold_ns(const struct charges *charges, const struct charge *charge,
                                  const struct result *threads)
{
    const struct key holder = holder_of(charge);
    uint64_t held = charge_value(charges, charge, HOLD);

    return held && forced_part(threads, &holder) >= OFTEN ? held : 0;
}

/* `holders` gets a row for each CPU-bound thread that holds the GIL here. */
static void add_holds(const struct charges *charges, const struct result *threads,
                      const struct line *function, struct result *evidence, struct result *holders)
{
    FOR_EACH_CHARGE (charges) {
        const struct key holder = holder_of(charge);
        const struct key thread = {
            .by = BY_THREAD, .tid = charge->row->key.tid, .thread = charge->row->key.thread};
        uint64_t held;

        if (charge->path->charged->function != function)
            continue;
        held = cpu_bound_hold_ns(charges, charge, threads);
        result_add(evidence, FORCED, charge_value(charges, charge, FORCED));
        evidence_add(evidence, &holder, HOLD, held);
        result_add_row(holders, &thread, HOLD, held);
    }
}

/* The waits behind a holder are the function's as far as it did that thread's holding. Returns
 * the share: the most wall time in which some thread can have waited. */
static double add_waits(const struct charges *charges, const struct result *threads,
                        struct result *evidence)
{
    const struct result *result = charges->result;
    /* Without threads, the waits of each process are taken for one thread's. */
    double wall_ns = (double)result->nanoseconds *
                     (result->by & BY_THREAD ? 1 : fmax((double)result->processes, 1));
    double share = 0;

    FOR_EACH_CHARGE (charges) {
        const struct key holder = holder_of(charge);
        struct key waiter = charge->row->key;
        uint64_t waited = charge_value(charges, charge, WAIT);
        uint64_t here = waited ? result_value(evidence, &holder, HOLD) : 0;
        uint64_t held = here ? result_value(threads, &holder, HOLD) : 0;

        if (!here || (forced_part(threads, &holder) < MOSTLY && here < held / 2))
            continue;
        waiter.by &= BY_THREAD;
        waited = (unsigned __int128)waited * here / held;
        evidence_add(evidence, &waiter, WAIT, waited);
        waited = waiter.by ? result_value(evidence, &waiter, WAIT) : result_total(evidence, WAIT);
        if (wall_ns > 0)
            share = fmax(share, fmin((double)waited / wall_ns, 1));
    }
    return share;
}

/* The threads of a pool take turns to wait, so no one of them shows what the holder costs. */
static double pooled_share(const struct result *result, const struct result *evidence,
                           size_t holders)
{
    double ns = fmin((double)result_total(evidence, WAIT), (double)result_total(evidence, HOLD));
    double wall_ns = (double)result->nanoseconds * (double)holders;

    return result->by & BY_THREAD && wall_ns > 0 ? fmin(ns / wall_ns, 1) : 0;
}

static void measure(struct search *search, const struct result *threads, struct line *function)
{
    const struct charges *charges = search->charges;
    struct result *evidence = result_new(), *holders = result_new();
    double share;

    add_holds(charges, threads, function, evidence, holders);
    share = add_waits(charges, threads, evidence);
    share = fmax(share, pooled_share(charges->result, evidence, result_row_count(holders)));
    if (share >= FINDINGS_LEAST_SHARE && result_total(evidence, FORCED) >= LEAST_SWITCHES) {
        struct finding *finding =
            search_report(search, search_score(search, function)->heaviest, share, evidence);

        finding->ns = (double)result_total(evidence, WAIT);
        if (charges->wall.is_known)
            finding->share = fmin(finding->ns / charges->wall.working_ns, 1);
        function->covered_by = evidence;
    } else {
        result_free(evidence);
    }
    result_free(holders);
}

static void find(struct search *search)
{
    const struct charges *charges = search->charges;
    double least_hold_ns = FINDINGS_LEAST_SHARE * (double)result_total(charges->result, HOLD);
    struct result *threads = result_new();

    FOR_EACH_CHARGE (charges)
        add_to_threads(charges, charge, threads);
    FOR_EACH_CHARGE (charges)
        search_score(search, charge->path->charged)->weight +=
            (double)cpu_bound_hold_ns(charges, charge, threads);
    search_sum_weights(search);
    FOR_EACH_LINE (charges) {
        if (search_score(search, line)->function_weight > least_hold_ns)
            measure(search, threads, line);
    }
    result_free(threads);
}

static const char *describe(FILE *out, const struct charges *charges, struct finding *finding)
{
    const struct result *evidence = finding->evidence;
    const char *waiter = evidence_top_row(evidence, WAIT).key->thread;
    const char *holder = evidence_top_row(evidence, HOLD).key->detail;

    fprintf(out, NAME " waits most while " NAME " holds the GIL", waiter[0] ? waiter : "A thread",
            holder[0] ? holder : "another");
    fputs(" here (", out);
    evidence_print_number(out, evidence_sum(evidence, FORCED), "forced switch", "forced switches");
    if (charges_are_timed(charges))
        fprintf(out, "; %.0f%% of CPU time",
                100 * evidence_sum(evidence, KIND_CPU_TIME) / charges->total_ns);
    fputs(").", out);
    return "Move this work to another process.";
}

const struct rule rule_gil = {
    .kind = "gil",
    .set = "waits",
    .deep_set = "gil", /* which reads the clock twice for each system call */
    .needs = WAITS,
    .or_needs = KIND_WAIT_TIME,
    .is_of_wall_time = true,
    .is_upper_bound = true,
    .find = find,
    .describe = describe,
};
