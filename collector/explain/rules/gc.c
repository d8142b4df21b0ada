/* All collections, as one finding at the line that sets most of them off. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "explain/evidence.h"
#include "explain/search.h"
#include "model/kind.h"

#define LEAST_COLLECTIONS 3

static const struct count_cost costs[] = {{"gc.*.pause_ns", 1}, {"gc.*.collections", 0}, {0}};

/* A long collection falls on a line by chance, unless that line keeps setting them off. So the
 * number of collections has weight too, and the time of a line with very few has none. */
static void weigh_lines(struct search *search)
{
    const struct charges *charges = search->charges;
    struct {
        double ns, collections;
    } *sums = memory_alloc(charges->line_count, sizeof(*sums));
    double all = 0;

    FOR_EACH_CHARGE (charges) {
        size_t i = charge->path->charged->frame->number;

        sums[i].ns += (double)charge->gc_ns;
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
            sums[i].collections / fmax(all, 1) + (is_chance ? 0 : 2 * sums[i].ns / charges->gc_ns);
    }
    free(sums);
}

static void find(struct search *search)
{
    const struct charges *charges = search->charges;
    const struct line *line;

    FOR_EACH_CHARGE (charges) {
        search_claim_other_time(search, charge, KIND_GC_TIME, charge->gc_ns, charge->path->charged);
        search_claim_counts(search, charge, charge->path->charged);
    }
    if (!charges_are_timed(charges)) {
        search_report_functions(search);
    } else if (charges->gc_ns >= search->least_ns) {
        weigh_lines(search);
        if ((line = search_sum_weights(search)))
            search_report_function(search, line, charges_share(charges, charges->gc_ns));
    }
}

static double gc_ns_under_frames(const struct charges *charges)
{
    double ns = 0;

    FOR_EACH_CHARGE (charges)
        ns += charge->leaf->frame->kind == FRAME_NATIVE ? 0 : (double)charge->gc_ns;
    return ns;
}

static const char *describe(FILE *out, const struct charges *charges, struct finding *finding)
{
    const struct result *result = charges->result, *evidence = finding->evidence;
    double all = evidence_sum(result, "gc.*.collections"),
           here = evidence_sum(evidence, "gc.*.collections");
    double outside = 1 - gc_ns_under_frames(charges) / fmax(charges->gc_ns, 1);

    if (charges->gc_ns > 0 && outside > 0.5) {
        fprintf(out, "%.0f%% of it is under no line of Python, as in the collections at exit.",
                100 * outside);
        return "Call gc.freeze() as the program ends, and they will skip its objects.";
    }
    if (all > 0) {
        evidence_print_number(out, all, "collection, ", "collections, ");
        evidence_print_number(out, (double)result_total(result, "gc.2.collections"), "full",
                              "full");
        fprintf(out, "; this function set off %.0f%% of them.", 100 * here / all);
    } else {
        fprintf(out, "%.0f%% of the time in collections began in this function.",
                100 * evidence_sum(evidence, KIND_GC_TIME) / fmax(charges->gc_ns, 1));
    }
    return "Keep fewer containers alive at once, or raise gc.set_threshold(). gc.freeze() after "
           "start-up shortens full collections.";
}

const struct rule rule_gc = {
    .kind = "gc",
    .set = "gc.*.collections,gc.*.pause_ns",
    .costs = costs,
    .find = find,
    .describe = describe,
};
