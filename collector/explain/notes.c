#include "explain/notes.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/clock.h"
#include "base/memory.h"
#include "explain/evidence.h"
#include "explain/rules.h"
#include "model/coverage.h"
#include "model/kind.h"

#define FEW_SAMPLES 200
#define MOSTLY_WAITING 0.25
#define MUCH_PLACELESS 0.25
#define MANY_UNREAD 0.1
#define MUCH_WITHOUT_CPU 0.25
#define MUCH_IN_LIBRARY 0.25
#define HARDLY_WORKING 0.05
#define SLOWER 1.05
#define MUCH_SLOWER 1.25

static PRINTF_LIKE(2, 3) void add_note(struct strings *notes, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    ARRAY_APPEND(notes->items, notes->count, memory_vprintf(format, arguments));
    va_end(arguments);
}

/* Names the rules whose counters the interpreter `lacked`, or else that were not selected. */
static void note_missing(const struct result *result, const struct coverage *coverage, bool lacked,
                         const char *remedy, struct strings *notes)
{
    struct strings kinds = {0};

    for (size_t i = 0; i < rule_count; i++) {
        const char *needs = rules[i]->needs;

        if (rules[i]->or_needs && result_total(result, rules[i]->or_needs))
            continue;
        if (needs && coverage_lacks(coverage, needs) == lacked &&
            (lacked || !coverage_has(coverage, needs)))
            strings_append(&kinds, rules[i]->kind);
    }

    char *names = strings_join(&kinds, ", ");
    if (kinds.count)
        add_note(notes, "Not counted, so they may be missed: %s. %s", names, remedy);
    free(names);
    strings_clear(&kinds);
}

static void note_time(const struct charges *charges, struct strings *notes)
{
    const struct result *result = charges->result;
    double busy = (double)result_total(result, KIND_CPU_TIME) / (double)result->nanoseconds;

    if (!result_is_estimate(result, KIND_CPU_TIME))
        add_note(
            notes,
            "No CPU time was sampled, so counts have no share. Record it with `vmtally explain`.");
    else if (!(result->by & BY_CODE))
        add_note(notes,
                 "The result has no rows by stack or line. Record it with `vmtally explain`.");
    else if (charges_missed_all(charges))
        add_note(notes, "No sample found CPython running.");
    else if (!charges->wall.is_known && busy < MOSTLY_WAITING && result->nanoseconds >= SECOND)
        add_note(
            notes,
            "It used only %.0f%% of one CPU. If it is slow, it is waiting, and this result has "
            "no waits by stack and detail. Record it with `vmtally explain`.",
            100 * busy);
}

static void note_few_samples(const struct charges *charges, struct findings *findings)
{
    const struct wall *wall = &charges->wall;
    bool matters = charges->result->by & BY_CODE && !charges_missed_all(charges) &&
                   wall->cpu_ns + wall->delay_ns[REASON_CPU] >= MOSTLY_WAITING * wall->working_ns;

    for (size_t i = 0; i < findings->count; i++)
        matters |= !findings->items[i].is_of_wall_time && !isnan(findings->items[i].share);
    if (matters && result_is_estimate(charges->result, KIND_CPU_TIME) &&
        charges->result->samples < FEW_SAMPLES)
        add_note(&findings->notes, "There are few samples, so shares of CPU time are rough. Give "
                                   "it more work, or raise --rate.");
}

/* CPython also does more for a program that is counted, and samples cannot tell that apart. */
static void note_cost(const struct charges *charges, struct strings *notes)
{
    double ratio = (double)result_total(charges->result, KIND_CPU_TIME) / charges->total_ns;
    bool is_deep = result_total(charges->result, "event.py_start") &&
                   !result_is_estimate(charges->result, "event.py_start");

    if (charges->result->samples < FEW_SAMPLES)
        return;
    if (ratio > (is_deep ? SLOWER : MUCH_SLOWER))
        add_note(notes, "Counting made it at least %.2f times as slow, so shares are rough.%s",
                 ratio, is_deep ? " `vmtally explain` without --deep gives true ones." : "");
    else if (is_deep)
        add_note(notes, "Counting took little of the sampled time, but can also slow CPython's own "
                        "work. `vmtally explain` without --deep gives true shares.");
}

static void note_placeless_tasks(const struct charges *charges, struct strings *notes)
{
    double total_ns = (double)result_total(charges->result, KIND_TASK_WAIT_TIME), ns = total_ns;

    FOR_EACH_CHARGE (charges)
        ns -= charge->wait.is_task ? (double)charge->wait.ns : 0;
    if (charges->wall.is_known && ns > MANY_UNREAD * total_ns)
        add_note(notes,
                 "The stacks of %.0f%% of the tasks could not be read, so their waits are "
                 "in no finding.",
                 100 * ns / total_ns);
}

/* A request can wait with no frame of the user's, as behind a callback. */
static void note_tasks_of_libraries(const struct charges *charges, struct strings *notes)
{
    const struct charge *longest = NULL;
    double ns = 0;

    FOR_EACH_CHARGE (charges) {
        if (!charge->wait.is_task || charge->path->is_long_lived ||
            charge->path->charged->owner == OWNER_USER)
            continue;
        ns += (double)charge->wait.ns;
        if (!longest || charge->wait.ns > longest->wait.ns)
            longest = charge;
    }
    if (longest && ns > MOSTLY_WAITING * (double)charges->result->nanoseconds)
        add_note(notes,
                 "Short-lived tasks waited for %.1f s at no line of yours, above all in " NAME
                 ". If those are requests, it is not idle.",
                 ns / SECOND, longest->path->charged->frame->function);
}

/* A client that is never done looks like a consumer that has nothing to do. */
static void note_idle(const struct charges *charges, struct strings *notes)
{
    const struct charge *longest = NULL;

    FOR_EACH_CHARGE (charges) {
        if (charge->path->charged->owner == OWNER_USER && charge->wait.reason != REASON_POLL &&
            !charge->wait.is_delay && charge->wait.ns > (longest ? longest->wait.ns : 0))
            longest = charge;
    }
    if (longest)
        add_note(notes,
                 "The longest wait of yours that was taken for idleness is " NAME
                 ", line %d: %.1f s, %s. `vmtally stat -e "
                 "waits,tasks --by line,detail` shows them all.",
                 longest->path->charged->frame->function, longest->path->charged->frame->line,
                 (double)longest->wait.ns / SECOND, reason_names[longest->wait.reason].text);
    note_tasks_of_libraries(charges, notes);
    add_note(notes, "It was idle nearly all the time. Give it load; or if it is stuck, see where "
                    "with `vmtally dump`.");
}

static void note_wall(const struct charges *charges, struct strings *notes)
{
    const struct wall *wall = &charges->wall;

    if (!wall->is_known)
        return;
    if (wall->working_ns < HARDLY_WORKING * (double)charges->result->nanoseconds)
        note_idle(charges, notes);
    else if (wall->delay_ns[REASON_THROTTLED] > MUCH_WITHOUT_CPU * wall->working_ns)
        add_note(notes, "Its cgroup's CPU quota holds it back. Raise cpu.max, or use less CPU.");
    else if (wall->delay_ns[REASON_CPU] > MUCH_WITHOUT_CPU * wall->working_ns)
        add_note(notes,
                 "Its threads often have no CPU to run on, which makes other waits longer too.");
}

static void note_placeless(const struct charges *charges, struct strings *notes)
{
    double share = charges_placeless(charges);

    if (share >= MUCH_PLACELESS && charges->result->by & BY_CODE)
        add_note(notes,
                 "%.0f%% of the CPU time is at no line of Python: in start-up and exit, in threads "
                 "of C libraries, or in samples that were lost.",
                 100 * share);
}

static bool is_blank(const struct result *result, const struct coverage *coverage, const char *name)
{
    return !result_total(result, name) &&
           (coverage_has(coverage, name) || strings_has(&result->unavailable, name));
}

/* Any Python code allocates, so if no allocation was seen then nothing was counted. */
static bool has_only_time(const struct charges *charges, const struct coverage *coverage)
{
    const struct result *result = charges->result;

    return charges_are_timed(charges) && !result_total(result, "alloc.bytes") &&
           (!result->exact || strings_has(&result->unavailable, "exception.origin")) &&
           (is_blank(result, coverage, KIND_ALLOCATED_BYTES) ||
            is_blank(result, coverage, "alloc.bytes"));
}

/* The user's own package may be installed like any other. */
static void note_library(const struct charges *charges, struct findings *findings)
{
    const struct finding *first = findings->items;

    if (findings->count && first->library && first->share >= MUCH_IN_LIBRARY &&
        charges->lines[first->frame->number].owner == OWNER_PACKAGE &&
        owner_library_part(first->frame->file))
        add_note(&findings->notes, "To look inside " NAME ", give --charge-to '*/" NAME "%s'.",
                 first->library, first->library,
                 strchr(owner_library_part(first->frame->file) + 1, '/') ? "/*" : ".py");
}

void notes_add(const struct charges *charges, struct findings *findings)
{
    struct strings *notes = &findings->notes;
    struct coverage *coverage = coverage_new(charges->result);

    note_time(charges, notes);
    note_few_samples(charges, findings);
    note_cost(charges, notes);
    if (charges->is_unmatched)
        add_note(notes, "--charge-to matches no file of this result.");
    if (has_only_time(charges, coverage)) {
        add_note(notes,
                 "Nothing was counted inside the program. From CPython 3.12, the agent can add "
                 "exceptions, allocations, leaks and classes; the patched VM also specialization.");
    } else {
        note_missing(charges->result, coverage, true,
                     "The patched VM, vmtally-python3, counts them.", notes);
        note_missing(charges->result, coverage, false,
                     "`vmtally explain` on the program counts them.", notes);
    }
    note_library(charges, findings);
    note_placeless(charges, notes);
    note_placeless_tasks(charges, notes);
    note_wall(charges, notes);
    coverage_free(coverage);
}
