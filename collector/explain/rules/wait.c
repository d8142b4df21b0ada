/* The delays that no other rule has claimed, by line. A quick call is no fault, and time without a
 * CPU, the GIL or the event loop is not the fault of the line that waits. Awaits are sampled
 * and not counted, so on an overloaded machine quick ones in a loop can read as one wait. */
#include <string.h>

#include "base/clock.h"
#include "explain/delays.h"
#include "explain/evidence.h"
#include "explain/search.h"
#include "explain/thread_delays.h"
#include "model/kind.h"

#define WHOLE_RUN 0.9

static const char *const advice[REASONS] = {
    [REASON_SOCKET] = "The other end is slow: make it do less, as an index does for a query, or "
                      "keep its answers.",
    [REASON_PIPE] = "Speed up the program at the other end, or do other work meanwhile.",
    [REASON_FILE] = "Read and write less, in larger pieces, or sync less often.",
    [REASON_SLEEP] = "Wait for the event itself, or sleep for less.",
    [REASON_POLL] = "Speed up what is at the other end, or do other work meanwhile.",
    [REASON_CHILD] = "Speed up that program, or run several at once.",
    [REASON_LOCK] =
        "Hold the lock for less, and never during I/O. If it is a pool, make it larger.",
    [REASON_FUTURE] = "What it awaits is slow: make that do less. If this runs in a loop, start "
                      "the calls together with asyncio.gather().",
    [REASON_TASKS] = "The slowest of those tasks sets the time: make it do less.",
};

static const char for_c_threads[] =
    "Threads of C code were busy meanwhile. If this line waits for them, give them less to do; "
    "if it takes a lock of yours, hold that for less.";

static void find(struct search *search)
{
    FOR_EACH_CHARGE (search->charges) {
        struct line *line = charge->path->charged;

        if ((advice[charge->wait.reason] || charge->wait.reason == REASON_OTHER) &&
            (!delay_is_call(charge) || delays_are_slow_calls(line, charge->wait.is_task)))
            search_claim_wait(search, charge, line);
    }
    search_report_lines(search, search->least_ns);
}

static const char *describe(FILE *out, const struct charges *charges, struct finding *finding)
{
    const struct result *evidence = finding->evidence;
    const char *counter = evidence_top_counter(evidence, "*ns");
    struct top_row top = evidence_top_row(evidence, counter);
    enum reason reason = reason_of(top.key->detail, false);
    double waits = (double)result_value(evidence, top.key, KIND_WAIT_COUNT);
    const char *object = reason_object(top.key->detail);

    fprintf(out, "%.0f%% of it is %s", 100 * top.part, reason_names[reason].text);
    if (object[0])
        fprintf(out, " (%s" NAME ")", reason == REASON_LOCK ? "held in " : "", object);
    if (waits > 0 && reason != REASON_CHILD) {
        fputs(": ", out);
        evidence_print_number(out, waits, "wait", "waits");
        fprintf(out, " of %.1f ms",
                (double)result_value(evidence, top.key, KIND_WAIT_TIME) / waits / MILLISECOND);
    }
    fputc('.', out);
    if (!waits && strcmp(counter, KIND_WAIT_TIME) == 0 && top.part == 1 &&
        finding->ns >= WHOLE_RUN * (double)charges->result->nanoseconds)
        return "It has waited here since before the run. If it hangs, see `vmtally dump`.";
    /* To the kernel, pthread_join() and a barrier are locks like any other. */
    if (reason == REASON_LOCK && !object[0] && strcmp(counter, KIND_WAIT_TIME) == 0 &&
        thread_delays_busy_in_c_ns(charges->result, true) >= finding->ns / 2)
        return for_c_threads;
    return advice[reason];
}

const struct rule rule_wait = {
    .kind = "wait",
    .set = "waits",
    .is_of_wall_time = true,
    .find = find,
    .describe = describe,
};
