/* Many quick calls for each request, as from a query in a loop. Most of a trip's cost is the
 * caller's own, so the finding has all of the line's time: CPU, the socket, and getting the GIL and
 * a CPU back. */
#include <math.h>

#include "base/clock.h"
#include "explain/delays.h"
#include "explain/evidence.h"
#include "explain/search.h"
#include "model/kind.h"

#define LEAST_TRIPS 50
#define TRIPS_A_REQUEST 3

/* A server that is never idle does not show how many requests it has, and awaits are not counted.
 * So the line must also cost this many times the server's own work, which is the same for each
 * request. An event loop does half of each trip itself. */
#define THREAD_OVER_SERVER 2
#define TASK_OVER_SERVER 0.5

static bool has_trips_of_threads(const struct line *line)
{
    const struct line_calls *calls = &line->calls;

    return calls->socket_waits >= fmax(LEAST_TRIPS, TRIPS_A_REQUEST * calls->requests) &&
           calls->cpu_ns + calls->socket_ns >= THREAD_OVER_SERVER * calls->server_ns &&
           !delays_are_slow_calls(line, false);
}

static bool has_trips_of_tasks(const struct line *line)
{
    const struct line_calls *calls = &line->calls;

    /* A line that mostly computes is merely hot. */
    return calls->await_ns + calls->ready_ns > calls->cpu_ns / 2 && calls->await_ns > 0 &&
           calls->cpu_ns > TASK_OVER_SERVER * calls->server_ns &&
           !delays_are_slow_calls(line, true);
}

static void find(struct search *search)
{
    FOR_EACH_CHARGE (search->charges) {
        struct line *line = charge->path->charged;

        if (!has_trips_of_threads(line) && !has_trips_of_tasks(line))
            continue;
        search_claim_time(search, charge, line);
        if (charge->wait.reason != REASON_LOCK)
            search_claim_wait(search, charge, line);
    }
    search_report_lines(search, search->least_ns);
}

static const char *describe(FILE *out, const struct charges *charges, struct finding *finding)
{
    const struct line *line = &charges->lines[finding->frame->number];
    const struct line_calls *calls = &line->calls;

    if (has_trips_of_threads(line)) {
        evidence_print_number(out, calls->socket_waits, "wait", "waits");
        fprintf(out, " of %.2f ms for a socket",
                calls->socket_ns / calls->socket_waits / MILLISECOND);
        if (calls->requests > 0)
            fprintf(out, ", %.0f for each request that these threads served",
                    calls->socket_waits / calls->requests);
    } else {
        fputs("Its awaits are quick and many", out);
    }
    fprintf(out, ". %.0f%% of it is CPU time.",
            100 * evidence_sum(finding->evidence, KIND_CPU_TIME) / finding->ns);
    return "If this runs in a loop, ask for all that it needs at once, as with one query before "
           "it.";
}

const struct rule rule_round_trips = {
    .kind = "round_trips",
    .set = "waits",
    .is_of_wall_time = true,
    .find = find,
    .describe = describe,
};
