#include "explain/delays.h"

#include <math.h>

#include "base/clock.h"
#include "explain/task_delays.h"
#include "explain/thread_delays.h"
#include "model/kind.h"

#define SLOW_CALL_NS (5 * MILLISECOND)

/* Awaits are not counted, so their length is judged by what else each of them takes. */
#define SLOW_OVER_CPU 10
#define SLOW_OVER_READY 1.5 /* a busy loop holds an answer up about as long unseen as seen */

bool delay_is_call(const struct charge *charge)
{
    return charge->wait.is_delay &&
           (charge->wait.reason == REASON_SOCKET || charge->wait.reason == REASON_FUTURE);
}

bool delays_are_slow_calls(const struct line *line, bool of_tasks)
{
    const struct line_calls *calls = &line->calls;

    if (of_tasks)
        return calls->await_ns > SLOW_OVER_CPU * calls->cpu_ns + SLOW_OVER_READY * calls->ready_ns;
    return calls->socket_ns > SLOW_CALL_NS * calls->socket_waits;
}

static void sum_lines(const struct charges *charges)
{
    FOR_EACH_CHARGE (charges) {
        const struct call_path *path = charge->path;

        path->charged->calls.cpu_ns += (double)charge->ns;
        if (path->dispatcher)
            path->dispatcher->dispatched_ns += (double)charge->ns + (double)charge->wait.ns;
    }
}

static void add_delay(struct wall *wall, const struct charge *charge)
{
    struct line_calls *calls = &charge->path->charged->calls;
    const struct wait *wait = &charge->wait;
    double ns = (double)wait->ns;

    wall->delay_ns[wait->reason] += ns;
    wall->working_ns += ns;
    wall->idle_ns -= wait->is_task ? 0 : ns;
    if (wait->reason == REASON_LOOP) {
        calls->ready_ns += ns;
    } else if (delay_is_call(charge) && wait->is_task) {
        calls->await_ns += ns;
    } else if (delay_is_call(charge)) {
        calls->socket_ns += ns;
        calls->socket_waits += (double)wait->count;
    }
}

void delays_find(struct charges *charges)
{
    const struct result *result = charges->result;
    struct wall *wall = &charges->wall;

    if (!(result->by & BY_STACK) || !(result->by & BY_DETAIL) ||
        !(result_total(result, KIND_WAIT_TIME) || result_total(result, KIND_TASK_WAIT_TIME)))
        return;
    sum_lines(charges);
    thread_delays_mark(charges);
    task_delays_mark(charges);

    wall->is_known = true;
    wall->working_ns = wall->cpu_ns = charges->total_ns;
    wall->idle_ns = (double)result_total(result, KIND_WAIT_TIME);
    FOR_EACH_CHARGE (charges) {
        if (charge->wait.is_delay)
            add_delay(wall, charge);
    }
    wall->idle_ns = fmax(wall->idle_ns, 0);
}
