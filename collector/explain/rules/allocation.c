/* Lines of the user's that allocate enough to account for their time. */
#include <string.h>

#include "explain/evidence.h"
#include "explain/search.h"
#include "model/kind.h"

static const struct count_cost costs[] = {
    {"alloc.objects", 50}, {"alloc.bytes", 0.25}, {KIND_ALLOCATED_BYTES, 0.25}, {0}};

/* Samples do not count objects, but most small blocks are one. */
#define OBJECT_BYTES 64

/* Every sum makes a number, and nobody can avoid that. */
static bool is_avoidable(const struct charge *charge)
{
    const char *type = charge->row->key.detail;

    return charge_is_direct(charge) && strcmp(type, "int") != 0 && strcmp(type, "float") != 0 &&
           strcmp(type, VMT_TINY_BLOCKS) != 0;
}

static void add_costs(struct search *search, const struct charge *charge, bool is_exact)
{
    search_add_costs(search, charge, charge->leaf);
    if (!is_exact && strcmp(charge->row->key.detail, VMT_SMALL_BLOCKS) == 0)
        search_score(search, charge->leaf)->max_ns +=
            (double)charge_value(search->charges, charge, KIND_ALLOCATED_BYTES) / OBJECT_BYTES *
            costs[0].max_ns;
}

static void find(struct search *search)
{
    const struct result *result = search->charges->result;
    bool is_exact = result_total(result, "alloc.bytes");
    size_t samples;

    if (is_exact && result_find(result, KIND_ALLOCATED_BYTES, &samples))
        search->costs[samples] = NULL;
    FOR_EACH_CHARGE (search->charges) {
        if (is_avoidable(charge))
            add_costs(search, charge, is_exact);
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
    const char *bytes =
        result_total(charges->result, "alloc.bytes") ? "alloc.bytes" : KIND_ALLOCATED_BYTES;

    if (evidence_print_count(out, finding->evidence, "alloc.objects", "object", "objects"))
        fputs(" and ", out);
    evidence_print_estimate(out, finding->evidence, bytes, evidence_sum(finding->evidence, bytes),
                            "byte", "bytes");
    fputs(" were allocated here.", out);
    return "Make fewer: reuse them, avoid copies, or use a generator in place of a list.";
}

const struct rule rule_allocation = {
    .kind = "allocation",
    .set = "memory",
    .deep_set = "allocs",
    .needs = KIND_ALLOCATED_BYTES,
    .or_needs = "alloc.bytes",
    .is_upper_bound = true,
    .costs = costs,
    .find = find,
    .describe = describe,
};
