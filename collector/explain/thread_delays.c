/* A thread is in a request while it is in a handler that it leaves again, and then any wait is a
 * delay. Otherwise it is in a loop that never returns, a library's or the user's, and may be
 * waiting for something to do. */
#include "explain/thread_delays.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/interner.h"
#include "base/memory.h"
#include "base/text.h"
#include "model/kind.h"

#define SEVERAL_WAITS 3  /* more than a thread takes to start and to end */
#define SHORT_LIVED 0.25 /* of the longest life */
#define WORKING 0.1      /* of a thread's life, on a CPU or waiting for one or for the GIL */
#define RESTING 0.1      /* of a thread's life */
#define SERVING 0.02     /* of the longest life, in requests */

#define SEVERAL_SAMPLES_NS (15.0 * MILLISECOND)

struct thread {
    double life_ns, running_ns;
    double server_ns; /* CPU time that the user's code has no part in */
    double joining_ns, sleeping_ns;
    double unheld_ns; /* waiting for locks with no known holder */
    bool is_main;

    /* Where it waits between requests: under the handler at that depth, or under none. */
    uint32_t rest_depth;
    double rests;
    double outside_cpu_ns, outside_rest_ns; /* under no handler */
};

struct threads {
    const struct charges *charges;
    struct thread *items, **of_charge;
    double longest_life_ns;
    double running_in_c_ns;
    bool serves;          /* some thread has requests */
    bool main_only_joins; /* so it waits for what the others wait for */
};

static struct thread *thread_of(const struct threads *threads, const struct charge *charge)
{
    return threads->of_charge[charge - threads->charges->items];
}

static bool can_be_rest(enum reason reason)
{
    return reason == REASON_POLL || reason == REASON_LOCK || reason == REASON_SOCKET ||
           reason == REASON_PIPE || reason == REASON_SLEEP;
}

static bool wants_to_run(enum reason reason)
{
    return reason == REASON_CPU || reason == REASON_THROTTLED || reason == REASON_GIL;
}

static bool has_python_frame(const struct key *key)
{
    const struct stack *stack = key->by & BY_STACK ? key->stack : NULL;

    while (stack && stack->frame->kind == FRAME_NATIVE)
        stack = stack->caller;
    return stack;
}

double thread_delays_busy_in_c_ns(const struct result *result, bool with_waits)
{
    double ns = 0;

    for (size_t i = 0; i < result_row_count(result); i++) {
        const struct row *row = result_row(result, i);
        enum reason reason = reason_of(row->key.detail, false);

        /* The main thread has no frame as it starts and exits. */
        if (has_python_frame(&row->key) || strcmp(row->key.thread, "MainThread") == 0)
            continue;
        ns += (double)row_value_named(result, row, KIND_CPU_TIME);
        if (wants_to_run(reason) ||
            (with_waits && (reason == REASON_SLEEP || !can_be_rest(reason))))
            ns += (double)row_value_named(result, row, KIND_WAIT_TIME);
    }
    return ns;
}

static void add_rests(struct thread *thread, const struct charge *charge)
{
    uint32_t depth = charge->path->handler ? charge->path->handler->depth : 0;

    if (charge->wait.count < SEVERAL_WAITS || !can_be_rest(charge->wait.reason))
        return;
    if (!thread->rests || depth < thread->rest_depth) {
        thread->rest_depth = depth;
        thread->rests = 0;
    }
    thread->rests += depth == thread->rest_depth ? (double)charge->wait.count : 0;
}

/* A semaphore, or a lock between processes, has a frame of its library's. */
static bool takes_lock(const struct charge *charge)
{
    const struct stack_frame *callee = charge->path->callee;

    return charge->wait.reason == REASON_LOCK &&
           (charge_is_direct(charge) ||
            (callee && (text_ends_with(callee->function, "acquire") ||
                        text_ends_with(callee->function, "__enter__"))));
}

/* It waits for other threads' results, and not for something to happen. */
static bool is_joining(const struct charge *charge)
{
    const struct stack_frame *callee = charge->path->callee;

    return charge->wait.reason == REASON_LOCK && !takes_lock(charge) &&
           !(callee && (stack_frame_is_method(callee, "/queue.py", "Queue.get") ||
                        stack_frame_is_method(callee, "/threading.py", "Event.wait")));
}

/* subprocess also waits for a child by reading its pipes, and by polling between short sleeps. */
static void tell_children_apart(struct charge *charge)
{
    enum reason reason = charge->wait.reason;

    if ((reason == REASON_PIPE || reason == REASON_POLL || reason == REASON_SLEEP) &&
        !charge->wait.is_task && charge->path->callee &&
        text_ends_with(charge->path->callee->file, "/subprocess.py")) {
        charge->wait.reason = REASON_CHILD;
        charge->wait.detail = reason_names[REASON_CHILD].word;
    }
}

static void add_to_thread(struct thread *thread, const struct charge *charge)
{
    const struct line *line = charge->path->charged;
    double cpu_ns = (double)charge->ns + (double)charge->gc_ns, wait_ns = (double)charge->wait.ns;

    thread->life_ns += cpu_ns + wait_ns;
    thread->running_ns += cpu_ns + (wants_to_run(charge->wait.reason) ? wait_ns : 0);
    if (line->owner != OWNER_USER || line_dispatches(line, line->calls.cpu_ns))
        thread->server_ns += (double)charge->ns;
    thread->joining_ns += is_joining(charge) ? wait_ns : 0;
    if (takes_lock(charge) && !reason_object(charge->row->key.detail)[0])
        thread->unheld_ns += wait_ns;
    thread->sleeping_ns += charge->wait.reason == REASON_SLEEP ? wait_ns : 0;
    thread->is_main |= charge->path->is_of_main;
    add_rests(thread, charge);
    if (!charge->path->handler) {
        thread->outside_cpu_ns += cpu_ns;
        thread->outside_rest_ns += can_be_rest(charge->wait.reason) ? wait_ns : 0;
    }
}

static void gather(struct threads *threads)
{
    const struct charges *charges = threads->charges;
    struct interner tids = {0};

    FOR_EACH_CHARGE (charges) {
        const uint32_t *tid = &charge->row->key.tid;
        struct thread *thread = &threads->items[interner_add(&tids, tid, sizeof(*tid))];

        threads->of_charge[charge - charges->items] = thread;
        tell_children_apart(charge);
        if (!charge->wait.is_task)
            add_to_thread(thread, charge);
    }
    for (const struct thread *one = threads->items; one < threads->items + tids.count; one++) {
        threads->longest_life_ns = fmax(threads->longest_life_ns, one->life_ns);
        threads->main_only_joins |= one->is_main && one->joining_ns > one->life_ns / 2;
    }
    interner_clear(&tids);
}

/* How many requests the charge's thread has had, or 0 if the charge is in none. */
static double requests_of(const struct threads *threads, const struct charge *charge)
{
    const struct thread *thread = thread_of(threads, charge);
    const struct stack *handler = charge->path->handler;

    if (!handler || charge->wait.is_task)
        return 0;
    if (thread->rests && thread->rest_depth < handler->depth)
        return thread->rests;
    return thread->life_ns < SHORT_LIVED * threads->longest_life_ns;
}

/* A worker that always has a next request never rests, but is seen outside the handler. That says
 * nothing of a COMMAND's main thread, which starts there. */
static bool is_in_request(const struct threads *threads, const struct charge *charge)
{
    const struct thread *thread = thread_of(threads, charge);

    if (requests_of(threads, charge))
        return true;
    return charge->path->handler && !charge->wait.is_task &&
           !(thread->is_main && threads->charges->result->command.count) &&
           (thread->outside_cpu_ns >= SEVERAL_SAMPLES_NS ||
            thread->outside_rest_ns > RESTING * thread->life_ns);
}

/* Whether somebody is waiting for this thread to get on. Beside requests, it is in the background.
 */
static bool is_foreground(const struct threads *threads, const struct thread *thread)
{
    bool is_command = threads->charges->result->command.count > 0;
    bool works = thread->running_ns >= WORKING * thread->life_ns;

    return (is_command || works) &&
           (thread->is_main || (threads->main_only_joins && !threads->serves));
}

/* A peer with no port has connected to us, and has no request just now. */
static bool is_call_to_server(const struct charge *charge)
{
    const char *detail = charge->row->key.detail;

    return charge->wait.reason == REASON_SOCKET && reason_object(detail)[0] &&
           !text_ends_with(detail, ":*");
}

static bool is_delay_of_own_loop(const struct threads *threads, const struct charge *charge)
{
    const struct thread *thread = thread_of(threads, charge);
    bool has_object = reason_object(charge->row->key.detail)[0];
    bool is_awaited = is_foreground(threads, thread) &&
                      !line_dispatches(charge->path->charged, (double)charge->wait.ns);

    switch (charge->wait.reason) {
    case REASON_SOCKET: /* a heartbeat mostly sleeps */
        return is_call_to_server(charge) &&
               (is_awaited || thread->sleeping_ns < thread->life_ns / 2);
    case REASON_CHILD:
        return true;
    case REASON_LOCK:
        /* A queue, an event or a join has no holder. Python's is a library's; C code's is told by
         * the work of its threads, which is counted already. */
        return has_object || (is_awaited && takes_lock(charge) &&
                              threads->running_in_c_ns < thread->unheld_ns / 2);
    case REASON_POLL: /* a server's requests or an event loop's tasks tell what it waits for */
        return is_awaited && thread->is_main && !threads->serves &&
               !result_total(threads->charges->result, KIND_TASK_WAIT_TIME);
    default:
        return is_awaited;
    }
}

static bool is_delay(const struct threads *threads, const struct charge *charge)
{
    const struct charges *charges = threads->charges;
    const struct wait *wait = &charge->wait;

    if (wants_to_run(wait->reason) || wait->reason == REASON_FILE || wait->blocked_ns ||
        reason_is_deadlock(charge->row->key.detail) || is_in_request(threads, charge))
        return true;
    /* An installed tool has no line of the user's at all. */
    if (charge->path->charged->owner == OWNER_USER ||
        (!charges->has_user && charges->result->command.count && charge->path->is_of_main))
        return is_delay_of_own_loop(threads, charge);
    /* A pool can be given a library's function to run. */
    return charges->result->command.count && threads->main_only_joins && !threads->serves &&
           is_call_to_server(charge);
}

static void tell_lines(const struct threads *threads)
{
    struct interner told = {0};

    FOR_EACH_CHARGE (threads->charges) {
        const struct thread *thread = thread_of(threads, charge);
        struct line *line = charge->path->charged;
        const void *pair[] = {thread, line};
        uint32_t known = told.count;

        if (charge->wait.is_task || !(charge->ns || charge->wait.ns) ||
            interner_add(&told, pair, sizeof(pair)) < known)
            continue;
        line->calls.server_ns += thread->server_ns;
        line->calls.requests += requests_of(threads, charge);
    }
    interner_clear(&told);
}

void thread_delays_mark(const struct charges *charges)
{
    struct threads threads = {.charges = charges,
                              .items = memory_alloc(charges->count, sizeof(struct thread)),
                              .of_charge = memory_alloc(charges->count, sizeof(struct thread *))};
    double requests_ns = 0;

    gather(&threads);
    threads.running_in_c_ns = thread_delays_busy_in_c_ns(charges->result, false);
    FOR_EACH_CHARGE (charges) {
        if (is_in_request(&threads, charge))
            requests_ns += (double)charge->ns + (double)charge->wait.ns;
    }
    threads.serves = requests_ns > SERVING * threads.longest_life_ns;
    FOR_EACH_CHARGE (charges) {
        if (charge->wait.ns && !charge->wait.is_task)
            charge->wait.is_delay = is_delay(&threads, charge);
    }
    tell_lines(&threads);
    free(threads.items);
    free(threads.of_charge);
}
