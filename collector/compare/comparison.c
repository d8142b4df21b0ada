#include "compare/comparison.h"

#include <errno.h>
#include <fnmatch.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/text.h"
#include "compare/matching.h"
#include "compare/mismatch.h"
#include "compare/slowdowns.h"
#include "model/coverage.h"
#include "model/kind.h"

struct work {
    struct comparison *comparison;
    struct coverage *base_coverage;
    struct coverage *head_coverage;
    struct interner compared; /* the counters that both sides counted */
    size_t one_sided;
    bool deopts_left_out;
    bool any_worse;
    bool disjoint; /* these two as in gate.h */
    bool blind;
    bool may_hide_row[SIDES]; /* the base, the head: among its unattributed counts */
};

static bool is_compared(const struct work *work, const char *counter)
{
    uint32_t number;

    return interner_find(&work->compared, counter, strlen(counter), &number);
}

/* What is about opcodes counts tier 1 alone, so it falls when code moves to tier 2. */
static bool tiers_differ(const struct work *work)
{
    return work->comparison->base->tier2 != work->comparison->head->tier2;
}

static bool is_estimate(const struct work *work, const char *counter)
{
    return result_is_estimate(work->comparison->base, counter) ||
           result_is_estimate(work->comparison->head, counter);
}

/* Whether a term of -e asks for this time or estimate, rather than for a set that has it. */
static bool is_named(const struct work *work, const char *counter)
{
    const struct vmt_selection *selection = work->comparison->options->view.selection;
    size_t group = strcspn(counter, ".");
    const char *term;

    for (size_t i = 0; selection && (term = vmt_selection_term(selection, i)); i++) {
        bool fits = fnmatch(term, counter, FNM_CASEFOLD) == 0;

        if (fits && fnmatch("*_ns", term, FNM_CASEFOLD) == 0)
            return true;
        if (is_estimate(work, counter) && strncasecmp(term, counter, group) == 0 &&
            (fits || !term[group]))
            return true;
    }
    return false;
}

/* Hits that were lost show up as deferrals; the others are work no longer done. So
 * fewer hits are judged only where the deferrals are not there to tell. */
static enum worse judged_direction(const struct work *work, const char *counter)
{
    enum worse worse = kind_traits(counter).worse;
    char deferred[2 * VMT_NAME_LIMIT];
    struct name_parts parts;

    if (is_estimate(work, counter) || kind_unit(counter) == UNIT_NANOSECONDS)
        return is_named(work, counter) ? WORSE_RISE : WORSE_NEVER;
    kind_split(counter, &parts);
    if (tiers_differ(work) && kind_is_about_an_opcode(parts.kind))
        return WORSE_NEVER;
    if (strcmp(counter, COMPARISON_ALL_OPCODES) == 0)
        return WORSE_RISE;
    if (parts.kind != KIND_SPEC || worse != WORSE_FALL)
        return worse;
    snprintf(deferred, sizeof(deferred), "spec.%s.deferred", parts.subject);
    return is_compared(work, deferred) ? WORSE_NEVER : worse;
}

double comparison_threshold(const struct comparison_options *options, const struct key *key)
{
    const struct allowance *allowance =
        options->pairing && key && key->by & BY_REGION
            ? allowances_of(&options->pairing->allowances, key->region)
            : NULL;

    return allowance ? allowance->fail_over : options->fail_over;
}

static void judge(struct work *work, struct change *change)
{
    const struct comparison_options *options = work->comparison->options;
    enum worse worse = judged_direction(work, change->counter);
    long double rise = change->after - change->before;

    if (strcmp(change->counter, SLOWDOWNS_COUNTER) == 0 &&
        slowdowns_fail(options->pairing, change->key))
        worse = WORSE_RISE;
    if (worse == WORSE_NEVER || rise == 0)
        return;
    change->verdict = (rise > 0) == (worse == WORSE_RISE) ? VERDICT_WORSE : VERDICT_BETTER;
    if (change->verdict == VERDICT_BETTER &&
        slowdowns_touch(&work->comparison->slowdowns, change->key))
        change->verdict = VERDICT_NEUTRAL;
    work->any_worse |= change->verdict == VERDICT_WORSE;

    /* Rows gate only on request: renaming a function makes a new row out of nothing. */
    change->fails = options->gates && change->verdict == VERDICT_WORSE &&
                    (!change->key || options->view.by) &&
                    fabs(change_percent(change)) > comparison_threshold(options, change->key);
}

static void add_change(struct work *work, const char *counter, const struct key *key, uint64_t base,
                       uint64_t head)
{
    struct comparison *comparison = work->comparison;
    const struct comparison_options *options = comparison->options;
    struct changes *changes = key ? &comparison->rows : &comparison->totals;
    struct change change = {.counter = counter, .key = key, .base = base, .head = head};

    if (base < options->min_count && head < options->min_count)
        return;
    change.before = base / comparison->divisors[BASE];
    change.after = head / comparison->divisors[HEAD];
    change.estimate = is_estimate(work, counter);
    judge(work, &change);
    comparison->failures += change.fails;
    changes_add(changes, &change);
}

static void find_compared(struct work *work, const struct result *side)
{
    bool one_is_pystats = work->comparison->base->pystats != work->comparison->head->pystats;

    for (size_t i = 0; i < result_counter_count(side); i++) {
        const char *name = result_counter(side, i).name;

        if (!coverage_has(work->base_coverage, name) || !coverage_has(work->head_coverage, name))
            work->one_sided++;
        else if (one_is_pystats && kind_of(name) == KIND_SPEC && text_ends_with(name, ".deopt"))
            work->deopts_left_out = true;
        else
            interner_add_text(&work->compared, name);
    }
}

/* The name as one of the sides keeps it, since those outlive the work. */
static const char *lasting_name(const struct comparison *comparison, const char *counter)
{
    size_t number;

    if (result_find(comparison->head, counter, &number))
        return result_counter(comparison->head, number).name;
    result_find(comparison->base, counter, &number);
    return result_counter(comparison->base, number).name;
}

static int compare_totals(struct work *work)
{
    const struct comparison *comparison = work->comparison;
    uint64_t base_opcodes = 0;
    uint64_t head_opcodes = 0;

    for (size_t i = 0; i < work->compared.count; i++) {
        const char *name = lasting_name(comparison, work->compared.entries[i].bytes);
        uint64_t base = result_total(comparison->base, name);
        uint64_t head = result_total(comparison->head, name);

        if (kind_of(name) == KIND_OPCODE &&
            (__builtin_add_overflow(base_opcodes, base, &base_opcodes) ||
             __builtin_add_overflow(head_opcodes, head, &head_opcodes)))
            return -EOVERFLOW;
        add_change(work, name, NULL, base, head);
    }
    if (base_opcodes || head_opcodes)
        add_change(work, COMPARISON_ALL_OPCODES, NULL, base_opcodes, head_opcodes);
    return 0;
}

/* Each of the head's cells against the base's; and of the base's, those that are gone. */
static void compare_row(struct work *work, const struct result *side, const struct row *row)
{
    bool is_head = side == work->comparison->head;
    const struct result *other = is_head ? work->comparison->base : work->comparison->head;
    const struct row *match = result_find_row(other, &row->key);

    for (const struct cell *cell = row->cells; cell < row->cells + row->cell_count; cell++) {
        const char *name = result_counter(side, cell->counter).name;
        size_t number;
        bool is_known = result_find(other, name, &number);
        uint64_t theirs = match && is_known ? row_value(match, number) : 0;

        if (!is_compared(work, name))
            continue;
        if (!match && is_known && result_counter(other, number).unattributed > cell->value / 2)
            work->may_hide_row[!is_head] = true;
        if (is_head)
            add_change(work, name, &row->key, theirs, cell->value);
        else if (!theirs)
            add_change(work, name, &row->key, cell->value, 0);
    }
}

/* With a file in the view, the totals are those of the matching rows. */
static bool has_counts(const struct result *side)
{
    for (size_t i = 0; i < result_counter_count(side); i++) {
        if (result_counter(side, i).total)
            return true;
    }
    return false;
}

static bool is_judged(const struct work *work, const char *counter)
{
    /* A single opcode is judged as a part of their sum. */
    if (kind_of(counter) == KIND_OPCODE)
        counter = COMPARISON_ALL_OPCODES;
    return judged_direction(work, counter) != WORSE_NEVER;
}

/* These are no errors, since a counter at 0 may be absent, and a quiet file has no rows. */
static void warn_of_blind_spots(struct work *work, struct problems *problems)
{
    const struct comparison *comparison = work->comparison;
    const char *file = comparison->options->view.file;
    size_t count = work->compared.count;
    bool judged = false;

    for (size_t i = 0; !judged && i < count; i++)
        judged = is_judged(work, work->compared.entries[i].bytes);
    work->blind = !judged || (comparison->options->min_count && !comparison->totals.count);
    if (file && !has_counts(comparison->base) && !has_counts(comparison->head)) {
        work->blind = true;
        problems_printf(problems, PROBLEM_NO_MATCH,
                        "neither side has a row in a file that matches '%s'", file);
    } else if (comparison->options->gates && count && !judged) {
        problems_printf(problems, PROBLEM_NO_MATCH,
                        "no counter that was compared can fail the gate; choose others "
                        "with -e");
    }
}

static void warn(struct work *work)
{
    struct comparison *comparison = work->comparison;
    struct problems *problems = &comparison->problems;

    mismatch_warn(comparison->base, comparison->head, work->one_sided > 0, problems);
    if (work->deopts_left_out)
        problems_printf(problems, PROBLEM_INPUT_INCOMPLETE,
                        "deopts are not compared, since those of a pystats build are "
                        "unreliable");
    for (size_t i = 0; i < ARRAY_LENGTH(work->may_hide_row); i++) {
        if (work->may_hide_row[i])
            problems_printf(problems, PROBLEM_INPUT_INCOMPLETE,
                            "%s has counts that are in no row, as after --top, so a row that it "
                            "lacks may not be 0",
                            i ? "head" : "base");
    }

    mismatch_warn_of_folders(comparison->base, comparison->head, problems);
    if (comparison->options->pairing)
        pairing_warn(comparison->options->pairing, work->any_worse, problems);
    slowdowns_warn(&comparison->slowdowns, problems);
    warn_of_blind_spots(work, problems);
}

static int compare(struct work *work)
{
    struct comparison *comparison = work->comparison;
    const struct result *sides[] = {comparison->base, comparison->head};

    slowdowns_find(comparison->options->pairing, comparison->divisors, &comparison->slowdowns);
    find_compared(work, comparison->base);
    find_compared(work, comparison->head);

    int err = compare_totals(work);
    if (err)
        return err;
    for (size_t i = 0; i < SIDES; i++) {
        for (size_t row = 0; row < result_row_count(sides[i]); row++)
            compare_row(work, sides[i], result_row(sides[i], row));
    }
    changes_sort(&comparison->totals);
    changes_sort(&comparison->rows);

    bool uncounted = comparison->options->view.selection &&
                     (!sides[BASE]->selected.count || !sides[HEAD]->selected.count);
    work->disjoint =
        !work->compared.count && (work->one_sided || work->deopts_left_out || uncounted);
    warn(work);
    return 0;
}

/* The warning alone is not enough: a sum of results keeps that of any one of them. */
static bool entered_no_region(const struct result *result)
{
    for (size_t i = 0; i < result_counter_count(result); i++) {
        if (result_counter(result, i).total)
            return false;
    }
    return problems_have(&result->problems, PROBLEM_NO_REGION);
}

int comparison_make(const struct comparison_options *options, const struct result *base,
                    const struct result *head, struct comparison *comparison)
{
    struct work work = {.comparison = comparison};
    struct result *sides[SIDES] = {0};
    unsigned by = matching_keys(&options->view, base, head);
    const struct result *const inputs[SIDES] = {base, head};

    matching_apply(&options->view, by, &options->prefixes, inputs, sides);
    *comparison = (struct comparison){.options = options,
                                      .base = sides[BASE],
                                      .head = sides[HEAD],
                                      .by = by,
                                      .divisors = {options->per ? options->base_divisor : 1,
                                                   options->per ? options->head_divisor : 1}};
    if (options->wants_stacks && base->by & head->by & BY_STACK)
        matching_apply(&options->view, BY_STACK, &options->prefixes, inputs, comparison->stacks);

    work.base_coverage = coverage_new(base);
    work.head_coverage = coverage_new(head);

    int err = compare(&work);
    if (!err && options->gates)
        comparison->gate = gate_decide(&(struct gate_input){
            options->pairing, options->fail_over,
            comparison->totals.count + (options->view.by ? comparison->rows.count : 0),
            comparison->failures, work.disjoint, work.blind,
            entered_no_region(base) || entered_no_region(head)});
    coverage_free(work.base_coverage);
    coverage_free(work.head_coverage);
    interner_clear(&work.compared);
    return err;
}

void comparison_release(struct comparison *comparison)
{
    result_free(comparison->base);
    result_free(comparison->head);
    result_free(comparison->stacks[BASE]);
    result_free(comparison->stacks[HEAD]);
    result_free(comparison->by_function[BASE]);
    result_free(comparison->by_function[HEAD]);
    free(comparison->slowdowns.items);
    free(comparison->function_rises.items);
    free(comparison->totals.items);
    free(comparison->rows.items);
    problems_clear(&comparison->problems);
}
