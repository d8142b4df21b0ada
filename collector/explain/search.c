#include "explain/search.h"

#include <fnmatch.h>
#include <math.h>
#include <stdlib.h>

#include "base/array.h"
#include "base/clock.h"
#include "base/memory.h"
#include "explain/evidence.h"
#include "model/kind.h"

#define LEAST_SAMPLES 5
#define LEAST_WALL_NS (50.0 * MILLISECOND)

/* So much of the run is worth a finding, however many requests wait for something else. */
#define MUCH_OF_RUN 0.1

struct claim {
    const struct line *line;
    const struct charge *charge;
    const char *counter;
    uint64_t value;
};

struct score *search_score(const struct search *search, const struct line *line)
{
    return &search->scores[line->frame->number];
}

static double max_ns(const struct search *search, const struct cell *cell)
{
    return (double)cell->value * search->costs[cell->counter]->max_ns;
}

static double support(const struct search *search, const struct cell *cell)
{
    const struct charges *charges = search->charges;

    return max_ns(search, cell) > 0
               ? evidence_support(charges->result, charges_counter(charges, cell),
                                  (double)cell->value)
               : 0;
}

void search_add_costs(struct search *search, const struct charge *charge, const struct line *line)
{
    FOR_EACH_COUNT (search, charge) {
        search_score(search, line)->max_ns += max_ns(search, cell);
        search_score(search, line)->support += support(search, cell);
    }
}

bool search_counts_explain(const struct search *search, const struct line *line, double ns)
{
    const struct score *score = search_score(search, line);

    return score->support >= 1 && ns <= score->max_ns;
}

bool search_counts_explain_leaf(const struct search *search, const struct charge *charge)
{
    return !charge->path->known && search_counts_explain(search, charge->leaf, charge->leaf->ns);
}

static void add_claim(struct search *search, struct claim claim)
{
    if (claim.line && claim.value)
        ARRAY_APPEND(search->claims, search->claim_count, claim);
}

void search_claim_other_time(struct search *search, const struct charge *charge,
                             const char *counter, uint64_t ns, struct line *line)
{
    add_claim(search, (struct claim){line, charge, counter, ns});
}

void search_claim_time(struct search *search, struct charge *charge, struct line *line)
{
    if (!line || charge->claimant || charge->claimed_for)
        return;
    charge->claimed_for = line;
    search_score(search, line)->weight += (double)charge->ns;
    search_claim_other_time(search, charge, KIND_CPU_TIME, charge->ns, line);
}

void search_claim_count(struct search *search, const struct charge *charge, const struct cell *cell,
                        struct line *line)
{
    if (line && !charges_are_timed(search->charges) && support(search, cell) >= 1)
        search_score(search, line)->weight += max_ns(search, cell);
    add_claim(search,
              (struct claim){line, charge, charges_counter(search->charges, cell), cell->value});
}

void search_claim_counts(struct search *search, const struct charge *charge, struct line *line)
{
    FOR_EACH_COUNT (search, charge)
        search_claim_count(search, charge, cell, line);
}

void search_claim_by_detail(struct search *search, const struct charge *charge, const char *counter,
                            struct line *line)
{
    add_claim(search, (struct claim){line, charge, counter,
                                     charge_value(search->charges, charge, counter)});
}

void search_claim_wait(struct search *search, struct charge *charge, struct line *line)
{
    struct wait *wait = &charge->wait;

    if (!line || !wait->is_delay || wait->is_claimed)
        return;
    wait->is_claimed = true;
    search_score(search, line)->weight += (double)wait->ns;
    search_claim_by_detail(search, charge, wait->is_task ? KIND_TASK_WAIT_TIME : KIND_WAIT_TIME,
                           line);
    search_claim_by_detail(search, charge, KIND_WAIT_COUNT, line);
}

struct line *search_heavier(const struct search *search, struct line *old, struct line *new)
{
    double weight = old ? search_score(search, old)->weight : 0;

    return search_score(search, new)->weight > weight ? new : old;
}

struct line *search_sum_weights(struct search *search)
{
    struct line *heaviest = NULL;

    FOR_EACH_LINE (search->charges) {
        struct score *function = search_score(search, line->function);

        function->function_weight += search_score(search, line)->weight;
        function->heaviest = search_heavier(search, function->heaviest, line);
        heaviest = search_heavier(search, heaviest, line);
    }
    return heaviest;
}

struct finding *search_report(struct search *search, const struct line *line, double share,
                              struct result *evidence)
{
    struct findings *findings = search->findings;
    struct finding finding = {
        .kind = search->rule->kind,
        .frame = line->frame,
        .ns = share * search->charges->total_ns,
        .share = share,
        .is_of_wall_time = search->rule->is_of_wall_time,
        .is_upper_bound = search->rule->is_upper_bound,
        .evidence = evidence,
        .number = search->number,
    };

    ARRAY_APPEND(findings->items, findings->count, finding);
    return &findings->items[findings->count - 1];
}

struct result *search_report_wall(struct search *search, const struct line *line, double ns)
{
    struct finding *finding =
        search_report(search, line, fmin(ns / search->charges->wall.working_ns, 1), result_new());

    finding->ns = ns;
    return finding->evidence;
}

void search_report_lines(struct search *search, double least_ns)
{
    FOR_EACH_LINE (search->charges) {
        struct score *score = search_score(search, line);

        if (score->weight >= least_ns)
            score->evidence = search_report_wall(search, line, score->weight);
    }
}

void search_report_function(struct search *search, const struct line *line, double share)
{
    search_score(search, line->function)->function_evidence =
        search_report(search, line, share, result_new())->evidence;
}

void search_report_functions(struct search *search)
{
    const struct charges *charges = search->charges;
    const struct line *heaviest = search_sum_weights(search);

    FOR_EACH_LINE (charges) {
        const struct score *function = search_score(search, line);

        if (function->heaviest && function->function_weight >= search->least_ns &&
            (charges_are_timed(charges) ? !line->library : function->heaviest == heaviest))
            search_report_function(search, function->heaviest,
                                   charges_share(charges, function->function_weight));
    }
}

static struct result *evidence_of(const struct search *search, const struct line *line)
{
    return search_score(search, line)->evidence
               ?: search_score(search, line->function)->function_evidence;
}

/* Time that has led to no finding is left to the later rules. */
static void settle_claims(const struct search *search)
{
    for (size_t i = 0; i < search->claim_count; i++) {
        const struct claim *one = &search->claims[i];
        const struct key detail = {.by = BY_DETAIL, .detail = one->charge->wait.detail};

        if (evidence_of(search, one->line))
            evidence_add(evidence_of(search, one->line), &detail, one->counter, one->value);
    }
    FOR_EACH_CHARGE (search->charges) {
        if (charge->claimed_for)
            charge->claimant = evidence_of(search, charge->claimed_for);
        charge->claimed_for = NULL;
    }
}

static const struct count_cost *cost_of(const struct rule *rule, const char *counter)
{
    for (const struct count_cost *cost = rule->costs; cost && cost->glob; cost++) {
        if (fnmatch(cost->glob, counter, 0) == 0)
            return cost;
    }
    return NULL;
}

static double least_ns(const struct rule *rule, const struct charges *charges)
{
    const struct result *result = charges->result;
    double sample_ns =
        (double)result_total(result, KIND_CPU_TIME) / fmax((double)result->samples, 1);

    if (rule->is_of_wall_time)
        return fmax(LEAST_WALL_NS, fmin(FINDINGS_LEAST_SHARE * charges->wall.working_ns,
                                        MUCH_OF_RUN * (double)result->nanoseconds));
    if (charges_are_timed(charges))
        return fmax(FINDINGS_LEAST_SHARE * charges->total_ns, LEAST_SAMPLES * sample_ns);
    return fmax(FINDINGS_LEAST_SHARE * (double)result->nanoseconds, 1);
}

void search_run(const struct rule *rule, unsigned number, const struct charges *charges,
                struct findings *findings)
{
    size_t counters = result_counter_count(charges->result);
    struct search search = {
        .rule = rule,
        .charges = charges,
        .costs = memory_alloc(counters, sizeof(struct count_cost *)),
        .least_ns = least_ns(rule, charges),
        .scores = memory_alloc(charges->line_count, sizeof(struct score)),
        .number = number,
        .findings = findings,
    };

    for (size_t i = 0; i < counters; i++)
        search.costs[i] = cost_of(rule, result_counter(charges->result, i).name);
    rule->find(&search);
    settle_claims(&search);
    free(search.claims);
    free(search.scores);
    free(search.costs);
}
