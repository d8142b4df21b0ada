/* Lines that keep doing what CPython assumes hardly happens. */
#include "explain/evidence.h"
#include "explain/search.h"

static const struct count_cost costs[] = {{"rare.set_bases", 100000}, {"rare.*", 2000}, {0}};

static void find(struct search *search)
{
    FOR_EACH_CHARGE (search->charges)
        search_add_costs(search, charge, charge->leaf);
    FOR_EACH_CHARGE (search->charges) {
        if (search_counts_explain_leaf(search, charge))
            search_claim_time(search, charge, charge->path->charged);
        search_claim_counts(search, charge, charge->path->charged);
    }
    search_report_functions(search);
}

static const char *describe(FILE *out, const struct charges *charges, struct finding *finding)
{
    const char *counter = evidence_top_counter(finding->evidence, "rare.*") ?: "rare events";

    (void)charges;
    evidence_print_count(out, finding->evidence, counter, "time", "times");
    fprintf(out, " " NAME ", which CPython assumes hardly happens.", counter);
    return "Do it once, at start-up; `vmtally list` says what it is.";
}

const struct rule rule_rare_event = {
    .kind = "rare_event",
    .set = "rare",
    .needs = "rare.set_class",
    .is_upper_bound = true,
    .costs = costs,
    .find = find,
    .describe = describe,
};
