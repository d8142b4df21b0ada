/* The collections of a running program, as one finding at the line that sets most of them off.
 * Those at its exit have another cure, and are a finding of their own. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "explain/evidence.h"
#include "explain/search.h"
#include "model/kind.h"

#define LEAST_COLLECTIONS 3
#define MUCH_GARBAGE 350 /* objects for each collection: half of CPython's lowest threshold */

static const struct count_cost costs[] = {{"gc.*.pause_ns", 1}, {"gc.*.collections", 0}, {0}};

static const struct stack_frame exit_frame = {.file = "", .function = "[exit]"};

static bool is_under_python(const struct charge *charge)
{
    return charge->leaf->frame->kind != FRAME_NATIVE;
}

static double running_ns(const struct charges *charges)
{
    double ns = 0;

    FOR_EACH_CHARGE (charges)
        ns += is_under_python(charge) ? (double)charge->gc_ns : 0;
    return ns;
}

/* A long collection falls on a line by chance, unless that line keeps setting them off. So the
 * number of collections has weight too, and the time of a line with very few has none. */
static void weigh_lines(struct search *search, double whole_ns)
{
    const struct charges *charges = search->charges;
    struct {
        double ns, collections;
    } *sums = memory_alloc(charges->line_count, sizeof(*sums));
    double all = 0;

    FOR_EACH_CHARGE (charges) {
        size_t i = charge->path->charged->frame->number;

        sums[i].ns += is_under_python(charge) ? (double)charge->gc_ns : 0;
        FOR_EACH_COUNT (search, charge) {
            if (strstr(charges_counter(charges, cell), ".collections")) {
                sums[i].collections += (double)cell->value;
                all += (double)cell->value;
            }
        }
    }
    for (size_t i = 0; i < charges->line_count; i++) {
        bool is_chance = all > 0 && sums[i].collections < LEAST_COLLECTIONS;

        search->scores[i].weight =
            sums[i].collections / fmax(all, 1) + (is_chance ? 0 : 2 * sums[i].ns / whole_ns);
    }
    free(sums);
}

static void find(struct search *search)
{
    const struct charges *charges = search->charges;
    double ns = running_ns(charges), exit_ns = charges->gc_ns - ns;
    const struct line *line;

    FOR_EACH_CHARGE (charges) {
        search_claim_other_time(search, charge, KIND_GC_TIME, charge->gc_ns, charge->path->charged);
        search_claim_counts(search, charge, charge->path->charged);
    }
    if (!charges_are_timed(charges)) {
        search_report_functions(search);
        return;
    }
    if (ns >= search->least_ns) {
        weigh_lines(search, ns);
        if ((line = search_sum_weights(search)))
            search_report_function(search, line, charges_share(charges, ns));
    }
    if (exit_ns >= search->least_ns && charges->result->by & BY_CODE)
        search_report(search, &(struct line){.frame = &exit_frame}, charges_share(charges, exit_ns),
                      result_new());
}

static const char *describe(FILE *out, const struct charges *charges, struct finding *finding)
{
    const struct result *result = charges->result, *evidence = finding->evidence;
    double all = evidence_sum(result, "gc.*.collections"),
           here = evidence_sum(evidence, "gc.*.collections");
    double garbage = evidence_sum(result, "gc.*.collected");

    if (finding->frame == &exit_frame) {
        fputs("Collections under no line of Python, as when the program exits.", out);
        return "Call atexit.register(gc.freeze), and they will skip its objects. Close files "
               "first, as objects in cycles are then never finalized.";
    }
    if (all > 0) {
        evidence_print_number(out, all, "collection, ", "collections, ");
        evidence_print_number(out, (double)result_total(result, "gc.2.collections"), "full",
                              "full");
        fprintf(out, "; this function set off %.0f%% of them.", 100 * here / all);
    } else {
        fprintf(out, "%.0f%% of the time in collections began in this function.",
                100 * evidence_sum(evidence, KIND_GC_TIME) / fmax(running_ns(charges), 1));
    }
    /* A higher threshold would only let more of it go cold first. */
    if (all > 0 && garbage >= MUCH_GARBAGE * all) {
        fputs(" They found ", out);
        evidence_print_number(out, garbage, "", "unreachable objects.");
        return "Break the reference cycles that keep these from being freed at once: make links to "
               "parents weak, and keep no caught exception in a variable.";
    }
    return "Keep fewer containers alive at once, or raise gc.set_threshold(). gc.freeze() after "
           "start-up shortens full collections.";
}

const struct rule rule_gc = {
    .kind = "gc",
    .set = "gc.*.collections,gc.*.collected,gc.*.pause_ns",
    .costs = costs,
    .find = find,
    .describe = describe,
};
