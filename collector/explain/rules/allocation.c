/* Lines of the user's that allocate enough to account for their time. */
#include <string.h>

#include "explain/evidence.h"
#include "explain/search.h"

static const struct count_cost costs[] = {{"alloc.objects", 50}, {"alloc.bytes", 0.25}, {0}};

/* Every sum makes a number, and nobody can avoid that. */
static bool is_avoidable(const struct charge *charge)
{
    const char *type = charge->row->key.detail;

    return charge_is_direct(charge) && strcmp(type, "int") != 0 && strcmp(type, "float") != 0;
}

static void find(struct search *search)
{
    FOR_EACH_CHARGE (search->charges) {
        if (is_avoidable(charge))
            search_add_costs(search, charge, charge->leaf);
    }
    FOR_EACH_CHARGE (search->charges) {
        if (charge_is_direct(charge) && search_counts_explain_leaf(search, charge))
            search_claim_time(search, charge, charge->leaf);
        if (is_avoidable(charge))
            search_claim_counts(search, charge, charge->leaf);
    }
    search_report_functions(search);
}

static const char *describe(FILE *out, const struct charges *charges, struct finding *finding)
{
    (void)charges;
    if (evidence_print_count(out, finding->evidence, "alloc.objects", "object", "objects"))
        fputs(" and ", out);
    evidence_print_number(out, evidence_sum(finding->evidence, "alloc.bytes"), "byte", "bytes");
    fputs(" were allocated here.", out);
    return "Make fewer: reuse them, avoid copies, or use a generator in place of a list.";
}

const struct rule rule_allocation = {
    .kind = "allocation",
    .set = "allocs",
    .needs = "alloc.bytes",
    .is_upper_bound = true,
    .costs = costs,
    .find = find,
    .describe = describe,
};
