#include "explain/findings.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/buffer.h"
#include "base/text.h"
#include "explain/blame.h"
#include "explain/delays.h"
#include "explain/notes.h"
#include "explain/rules.h"
#include "model/kind.h"

char *findings_set(bool is_deep)
{
    struct strings sets = {0};
    char *set;

    for (size_t i = 0; i < rule_count; i++) {
        if (!strings_has(&sets, rules[i]->set))
            strings_append(&sets, rules[i]->set);
        if (is_deep && rules[i]->deep_set)
            strings_append(&sets, rules[i]->deep_set);
    }
    set = strings_join(&sets, ",");
    strings_clear(&sets);
    return set;
}

static bool is_mostly_startup(const struct charges *charges, const struct finding *finding)
{
    double balance_ns = 0;

    FOR_EACH_CHARGE (charges) {
        if (charge->claimant == finding->evidence)
            balance_ns += charge->path->is_startup ? (double)charge->ns : -(double)charge->ns;
    }
    return balance_ns > 0;
}

static void describe(const struct charges *charges, struct finding *finding)
{
    struct buffer text = {0};

    buffer_open(&text);
    strings_insert_all(&finding->evidence->estimated, &charges->result->estimated);
    finding->is_startup |= is_mostly_startup(charges, finding);
    finding->advice = rules[finding->number]->describe(text.stream, charges, finding);
    if (finding->is_startup)
        fputs(" This is start-up, and happens once.", text.stream);
    if (finding->is_upper_bound && !isnan(finding->share))
        fputs(" The share is an upper bound.", text.stream);
    buffer_flush(&text);
    finding->text = text_valid_copy(text.bytes);
    buffer_close(&text);
}

static double find_unexplained(const struct charges *charges, const struct findings *findings)
{
    double ns = charges->total_ns;

    FOR_EACH_CHARGE (charges)
        ns -= charge->claimant ? (double)charge->ns : 0;
    /* Collections are in no charge's own time. */
    for (size_t i = 0; i < findings->count; i++)
        ns -= strcmp(findings->items[i].kind, "gc") == 0 ? findings->items[i].ns : 0;
    return charges_share(charges, fmax(ns, 0));
}

static int compare_findings(const void *left, const void *right)
{
    const struct finding *a = left, *b = right;

    return COMPARE(isnan(b->ns) ? -1 : b->ns, isnan(a->ns) ? -1 : a->ns)
               ?: COMPARE(a->number, b->number)
               ?: strcmp(a->frame->file, b->frame->file)
               ?: COMPARE(a->frame->line, b->frame->line);
}

void findings_make(const struct result *result, const struct strings *charge_to,
                   struct findings *findings)
{
    struct charges charges = {
        .result = result, .stacks = &findings->stacks, .recognize = rules_known_function};

    *findings = (struct findings){0};
    charges_gather(&charges, charge_to);
    blame_assign(&charges);
    delays_find(&charges);
    findings->wall = charges.wall;
    FOR_EACH_CHARGE (&charges) {
        if (charge->wait.is_delay)
            ARRAY_APPEND(findings->delays, findings->delay_count,
                         (struct delay){charge->row, charge->wait.reason, charge->wait.ns});
    }
    for (size_t i = 0; i < rule_count; i++)
        search_run(rules[rule_order[i]], rule_order[i], &charges, findings);
    for (size_t i = 0; i < findings->count; i++) {
        findings->measured += !isnan(findings->items[i].share);
        describe(&charges, &findings->items[i]);
    }
    if (findings->count)
        qsort(findings->items, findings->count, sizeof(*findings->items), compare_findings);
    findings->cpu_ns = charges.total_ns;
    findings->unexplained = find_unexplained(&charges, findings);
    findings->is_partial = !result_is_estimate(result, KIND_CPU_TIME) ||
                           charges_missed_all(&charges) || charges_placeless(&charges) > 0.5;
    notes_add(&charges, findings);
    charges_release(&charges);
}

void findings_release(struct findings *findings)
{
    for (size_t i = 0; i < findings->count; i++) {
        result_free(findings->items[i].evidence);
        free(findings->items[i].text);
        free(findings->items[i].library);
    }
    free(findings->items);
    free(findings->delays);
    strings_clear(&findings->notes);
    stacks_clear(&findings->stacks);
}

bool findings_replace_warning(const struct problem *problem)
{
    /* Calls are counted by events, which hide the misses of calls and no others. */
    return problem->code == PROBLEM_NEEDS_VM || problem->code == PROBLEM_EVENTS_DISTORT;
}
