#include "explain/notes.h"

#include <string.h>

#include "base/clock.h"
#include "explain/rules.h"
#include "model/coverage.h"
#include "model/kind.h"

#define FEW_SAMPLES 200
#define MOSTLY_WAITING 0.25
#define MUCH_PLACELESS 0.25

/* Names the rules whose counters the interpreter `lacked`, or else that were not selected. */
static void note_missing(const struct coverage *coverage, bool lacked, const char *remedy,
                         struct strings *notes)
{
    char note[512] = "Not counted, so they may be missed:", *start = strchr(note, '\0'),
         *end = start;

    for (size_t i = 0; i < rule_count; i++) {
        const char *needs = rules[i]->needs;

        if (needs && coverage_lacks(coverage, needs) == lacked &&
            (lacked || !coverage_has(coverage, needs)))
            end += sprintf(end, "%s %s", end == start ? "" : ",", rules[i]->kind);
    }
    if (end == start)
        return;
    stpcpy(stpcpy(end, ". "), remedy);
    strings_append(notes, note);
}

static void note_time(const struct charges *charges, struct strings *notes)
{
    const struct result *result = charges->result;
    double busy = (double)result_total(result, KIND_CPU_TIME) / (double)result->nanoseconds;
    const char *note = NULL;
    char waiting[160];

    snprintf(waiting, sizeof(waiting),
             "It used only %.0f%% of one CPU. If it is slow, it is waiting, which no share covers.",
             100 * busy);
    if (!result_is_estimate(result, KIND_CPU_TIME))
        note = "No CPU time was sampled, so counts have no share. Sampling needs `sudo vmtally "
               "explain`.";
    else if (!(result->by & BY_CODE))
        note = "The result has no rows by stack or line. Record it with `vmtally explain`.";
    else if (charges_missed_all(charges))
        note = "No sample found CPython running.";
    else if (busy < MOSTLY_WAITING && result->nanoseconds >= SECOND)
        note = waiting;
    else if (result->samples < FEW_SAMPLES)
        note = "There are few samples, so shares are rough. Give it more work, or raise --rate.";
    if (note)
        strings_append(notes, note);
}

static void note_placeless(const struct charges *charges, struct strings *notes)
{
    double share = charges_placeless(charges);
    char note[192];

    if (share < MUCH_PLACELESS || !(charges->result->by & BY_CODE))
        return;
    snprintf(note, sizeof(note),
             "%.0f%% of the CPU time is at no line of Python: in start-up and exit, in threads of "
             "C libraries, or in samples that were lost.",
             100 * share);
    strings_append(notes, note);
}

/* Any Python code allocates, so if no allocation was seen then nothing was counted. */
static bool has_only_time(const struct charges *charges, const struct coverage *coverage)
{
    const struct result *result = charges->result;

    return charges_are_timed(charges) && !result->exact && !result_total(result, "alloc.bytes") &&
           (coverage_has(coverage, "alloc.bytes") ||
            strings_has(&result->unavailable, "alloc.bytes"));
}

void notes_add(const struct charges *charges, struct strings *notes)
{
    struct coverage *coverage = coverage_new(charges->result);

    note_time(charges, notes);
    if (charges->is_unmatched)
        strings_append(notes, "--charge-to matches no file of this result.");
    if (has_only_time(charges, coverage)) {
        strings_append(notes, "Only time was sampled. The agent would add exceptions, allocations "
                              "and classes; the patched VM also the GIL and specialization.");
    } else {
        note_missing(coverage, true, "The patched VM, vmtally-python3, counts them.", notes);
        note_missing(coverage, false, "`vmtally explain` on the program counts them.", notes);
    }
    note_placeless(charges, notes);
    coverage_free(coverage);
}
