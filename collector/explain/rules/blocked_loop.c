/* A coroutine that waits without `await`, or computes for long, while other tasks need its loop. A
 * loop that is merely busy, with many short steps, has hot lines instead.
 *
 * The finding has the time for which the loop was blocked, and as large a part of the time in which
 * tasks were ready to run. The requests that the loop has yet to read are late too, but unseen. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/memory.h"
#include "explain/evidence.h"
#include "explain/search.h"
#include "model/kind.h"

/* The time in which an event loop could not turn to a task that was ready. */
static double busy_ns(const struct charges *charges)
{
    double ns = 0;

    FOR_EACH_CHARGE (charges)
        ns += charge->wait.ns ? (double)charge->wait.blocked_ns : 0;
    return ns + charges->total_ns;
}

/* A finding stands for its function's hot lines too, unless they are much larger. */
static void report(struct search *search, double least_ns)
{
    double *cpu_ns = memory_alloc(search->charges->line_count, sizeof(*cpu_ns));

    search_sum_weights(search);
    FOR_EACH_LINE (search->charges)
        cpu_ns[line->function->frame->number] += line->calls.cpu_ns;
    FOR_EACH_LINE (search->charges) {
        struct score *function = search_score(search, line);

        if (function->function_weight < least_ns)
            continue;
        function->function_evidence =
            search_report_wall(search, function->heaviest, function->function_weight);
        if (function->function_weight > cpu_ns[line->frame->number] / 2)
            line->covered_by = line->covered_by ?: function->function_evidence;
    }
    free(cpu_ns);
}

static void find(struct search *search)
{
    const struct charges *charges = search->charges;
    double blocked_ns = (double)result_total(charges->result, KIND_BLOCKED_TIME);

    /* A lone task keeps nothing waiting. */
    if (!charges->wall.is_known ||
        (double)result_total(charges->result, KIND_TASK_WAIT_TIME) <= blocked_ns / 2)
        return;

    double factor = 1 + charges->wall.delay_ns[REASON_LOOP] / fmax(busy_ns(charges), blocked_ns);
    FOR_EACH_CHARGE (charges) {
        struct line *line = charge->path->charged;

        if (!charge->wait.blocked_ns || charge->wait.is_claimed)
            continue;
        charge->wait.is_claimed = true;
        search_score(search, line)->weight += factor * (double)charge->wait.blocked_ns;
        search_claim_by_detail(search, charge, KIND_BLOCKED_TIME, line);
    }
    /* One long collection is no reason to name the line that it fell on. */
    report(search, fmax(search->least_ns,
                        factor * FINDINGS_LEAST_SHARE * (double)charges->result->nanoseconds));
}

static const char *describe(FILE *out, const struct charges *charges, struct finding *finding)
{
    const char *detail = evidence_top_row(finding->evidence, KIND_BLOCKED_TIME).key->detail;
    bool computes = strcmp(detail, VMT_SAMPLED_COMPUTING) == 0;

    (void)charges;
    fprintf(out, "No other task could run for %.2f s, as this coroutine was %s",
            evidence_sum(finding->evidence, KIND_BLOCKED_TIME) / SECOND,
            computes ? "computing" : reason_names[reason_of(detail, false)].text);
    if (reason_object(detail)[0])
        fprintf(out, " (" NAME ")", reason_object(detail));
    fputc('.', out);
    return computes
               ? "Move this work to another process, or await between its steps."
               : "Await an asynchronous call instead, or pass this one to asyncio.to_thread().";
}

const struct rule rule_blocked_loop = {
    .kind = "blocked_loop",
    .set = "tasks",
    .is_of_wall_time = true,
    .find = find,
    .describe = describe,
};
