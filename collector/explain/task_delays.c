/* A short-lived task is a request, and its waits in the user's code are delays. A long-lived one is
 * a heartbeat or a consumer, unless it is all that a COMMAND does. */
#include "explain/task_delays.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

#define NEXT_TO_NOTHING 0.02

struct ages {
    double young_ns, old_ns;
};

struct tasks {
    const struct charges *charges;
    struct ages *ages; /* by line */
    double request_ns, other_ns;
    double gathering_ns, gathered_ns; /* awaiting other tasks; in tasks of the user's making */
};

static struct ages *ages_of(const struct tasks *tasks, const struct charge *charge)
{
    return &tasks->ages[charge->path->charged->frame->number];
}

/* Each of a COMMAND's tasks is young at first. In a process that was running, the requests of the
 * first moment pass for old. */
static bool is_request(const struct tasks *tasks, const struct charge *charge)
{
    const struct ages *ages = ages_of(tasks, charge);

    return ages->young_ns > ages->old_ns * (tasks->charges->result->command.count ? 10 : 1);
}

static const char *method_of(const struct stack_frame *frame)
{
    return strrchr(frame->function, '.') ?: frame->function;
}

/* Middleware awaits the rest of the request, which is counted where it runs. It calls back into the
 * file that called it, or calls a method like its caller, or is seen to lead to other handlers. */
static bool only_passes_on(const struct charge *charge)
{
    const struct call_path *path = charge->path;
    const struct stack_frame *caller = path->handler ? path->handler->caller->frame : NULL;

    return line_dispatches(path->charged, (double)charge->wait.ns) ||
           (caller && path->callee &&
            (strcmp(caller->file, path->callee->file) == 0 ||
             strcmp(method_of(caller), method_of(path->callee)) == 0));
}

/* A library that waits for an event is waiting for an answer, as psycopg does for its socket. */
static void tell_events_from_locks(struct charge *charge)
{
    const struct stack_frame *leaf = charge->leaf->frame;

    if (charge->wait.reason == REASON_LOCK && leaf != charge->path->callee &&
        stack_frame_is_method(leaf, "/asyncio/locks.py", "Event.wait")) {
        charge->wait.reason = REASON_FUTURE;
        charge->wait.detail = reason_names[REASON_FUTURE].word;
    }
}

static bool is_candidate(const struct charge *charge)
{
    return charge->wait.is_task && charge->path->charged->owner == OWNER_USER &&
           !only_passes_on(charge);
}

static void add_to_sums(struct tasks *tasks, const struct charge *charge)
{
    const struct stack *handler = charge->path->handler;
    double ns = (double)charge->wait.ns;

    *(is_request(tasks, charge) ? &tasks->request_ns : &tasks->other_ns) += ns;
    if (charge->wait.reason == REASON_TASKS)
        tasks->gathering_ns += ns;
    else if (handler && handler->depth == 2)
        tasks->gathered_ns += ns;
}

static bool is_delay(const struct tasks *tasks, const struct charge *charge)
{
    const struct charges *charges = tasks->charges;

    /* Tasks that have lines of the user's tell more than the line that awaits them. */
    if (charge->wait.reason == REASON_TASKS && tasks->gathered_ns > tasks->gathering_ns / 2)
        return false;
    if (is_request(tasks, charge))
        return true;
    return charges->result->command.count && charge->wait.reason != REASON_LOCK &&
           tasks->request_ns < NEXT_TO_NOTHING * tasks->other_ns;
}

void task_delays_mark(const struct charges *charges)
{
    struct tasks tasks = {charges, .ages = memory_alloc(charges->line_count, sizeof(struct ages))};

    FOR_EACH_CHARGE (charges) {
        struct ages *ages = ages_of(&tasks, charge);

        if (!charge->wait.is_task)
            continue;
        tell_events_from_locks(charge);
        *(charge->path->is_long_lived ? &ages->old_ns : &ages->young_ns) += (double)charge->wait.ns;
    }
    FOR_EACH_CHARGE (charges) {
        if (is_candidate(charge))
            add_to_sums(&tasks, charge);
    }
    FOR_EACH_CHARGE (charges) {
        if (charge->wait.is_task)
            charge->wait.is_delay = charge->wait.reason == REASON_LOOP ||
                                    (is_candidate(charge) && is_delay(&tasks, charge));
    }
    free(tasks.ages);
}
