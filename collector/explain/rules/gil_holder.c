/* What gil.c finds from the patched VM's counts, from outside. A wait for the GIL names the
 * holder's innermost function, and the CPU samples in that function lead to the user's line.
 *
 * Any busy thread keeps others waiting. A function is at fault only if it has much of the CPU time
 * or a thread of its own, runs for long each time that its thread wakes, and makes the others wait
 * until they force it to let go. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/memory.h"
#include "explain/evidence.h"
#include "explain/search.h"
#include "model/kind.h"

#define SWITCH_INTERVAL_NS (5.0 * MILLISECOND)
#define LONG_WAIT_NS                                                                               \
    (SWITCH_INTERVAL_NS / 5) /* as several threads wait, one frees the others too */
#define MUCH_CPU 0.2

/* Of a function that is charged, at its first line. */
struct holding {
    double cpu_ns;
    double caused_ns, caused_waits;
    double threads_ns, threads_blocks; /* of all that the threads do which run it */
};

static struct key function_named(const char *name)
{
    return (struct key){.by = BY_DETAIL, .detail = name};
}

static struct key thread_of(const struct charge *charge)
{
    return (struct key){.by = BY_THREAD, .tid = charge->row->key.tid};
}

static uint64_t blocks_of(const struct charge *charge)
{
    enum reason reason = charge->wait.reason;

    return reason == REASON_GIL || reason == REASON_CPU || reason == REASON_THROTTLED
               ? 0
               : charge->wait.count;
}

/* By the name of an innermost function: its CPU time, and the waits behind it. By thread: its CPU
 * time, and how often it blocks. */
static struct result *sum_by_name(const struct charges *charges)
{
    struct result *names = result_new();

    FOR_EACH_CHARGE (charges) {
        const struct key runner = function_named(charge->leaf->frame->function);
        const struct key holder = function_named(reason_object(charge->row->key.detail));
        const struct key thread = thread_of(charge);

        result_add_row(names, &thread, KIND_CPU_TIME, charge->ns);
        result_add_row(names, &thread, KIND_WAIT_COUNT, blocks_of(charge));
        result_add_row(names, &runner, KIND_CPU_TIME, charge->ns);
        if (charge->wait.reason == REASON_GIL) {
            result_add_row(names, &holder, KIND_WAIT_TIME, charge->wait.ns);
            result_add_row(names, &holder, KIND_WAIT_COUNT, charge->wait.count);
        }
    }
    return names;
}

static void add_holding(struct search *search, const struct result *names,
                        const struct charge *charge, struct holding *holding)
{
    const struct key name = function_named(charge->leaf->frame->function);

    if (!charge->ns)
        return;

    double part = (double)charge->ns / (double)result_value(names, &name, KIND_CPU_TIME);
    holding->cpu_ns += (double)charge->ns;
    holding->caused_ns += part * (double)result_value(names, &name, KIND_WAIT_TIME);
    holding->caused_waits += part * (double)result_value(names, &name, KIND_WAIT_COUNT);
    search_score(search, charge->path->charged)->weight += (double)charge->ns;
}

static void add_threads(const struct charges *charges, const struct result *names,
                        struct holding *holdings)
{
    struct interner added = {0};

    FOR_EACH_CHARGE (charges) {
        const struct key thread = thread_of(charge);
        const uint32_t pair[] = {charge->path->charged->function->frame->number, thread.tid};
        uint32_t known = added.count;

        if (!charge->ns || interner_add(&added, pair, sizeof(pair)) < known)
            continue;
        holdings[pair[0]].threads_ns += (double)result_value(names, &thread, KIND_CPU_TIME);
        holdings[pair[0]].threads_blocks += (double)result_value(names, &thread, KIND_WAIT_COUNT);
    }
    interner_clear(&added);
}

/* If the others lose much less than it takes, it is a hot line first of all. */
static bool is_hog(const struct search *search, const struct holding *holding)
{
    const struct wall *wall = &search->charges->wall;
    bool has_own_thread = holding->cpu_ns > holding->threads_ns / 2;
    /* On a busy machine, the time without a CPU would dwarf it. */
    double least_ns = search->least_ns * (1 - wall->delay_ns[REASON_CPU] / wall->working_ns);

    return (has_own_thread || holding->cpu_ns >= MUCH_CPU * search->charges->total_ns) &&
           holding->cpu_ns >= SWITCH_INTERVAL_NS * holding->threads_blocks &&
           holding->caused_ns >= LONG_WAIT_NS * holding->caused_waits &&
           holding->caused_ns >= fmax(least_ns, holding->cpu_ns / 2);
}

static void find(struct search *search)
{
    const struct charges *charges = search->charges;

    if (result_total(charges->result, "gil.hold_ns") || !charges->wall.delay_ns[REASON_GIL])
        return;

    struct holding *holdings = memory_alloc(charges->line_count, sizeof(*holdings));
    struct result *names = sum_by_name(charges);

    FOR_EACH_CHARGE (charges)
        add_holding(search, names, charge,
                    &holdings[charge->path->charged->function->frame->number]);
    add_threads(charges, names, holdings);
    search_sum_weights(search);
    FOR_EACH_LINE (charges) {
        const struct holding *holding = &holdings[line->frame->number];

        if (!is_hog(search, holding))
            continue;
        line->covered_by =
            search_report_wall(search, search_score(search, line)->heaviest, holding->caused_ns);
        result_add(line->covered_by, KIND_WAIT_TIME, (uint64_t)fmin(holding->caused_ns, 1e19));
        result_add(line->covered_by, KIND_WAIT_COUNT, (uint64_t)fmin(holding->caused_waits, 1e19));
    }
    result_free(names);
    free(holdings);
}

static const char *describe(FILE *out, const struct charges *charges, struct finding *finding)
{
    fputs("Other threads wait while this function holds the GIL (", out);
    evidence_print_number(out, evidence_sum(finding->evidence, KIND_WAIT_COUNT), "wait", "waits");
    fprintf(out, "; %.0f%% of CPU time).",
            100 * evidence_sum(finding->evidence, KIND_CPU_TIME) / charges->total_ns);
    return "Move this work to another process.";
}

const struct rule rule_gil_holder = {
    .kind = "gil",
    .set = "waits",
    .is_of_wall_time = true,
    .find = find,
    .describe = describe,
};
