#include "explain/findings.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include <vmtally/warnings.h>

#include "base/array.h"
#include "base/text.h"
#include "explain/blame.h"
#include "explain/contention.h"
#include "explain/wording.h"
#include "model/kind.h"

/* No cause has more findings than there is room for their shares, and one is made on trial. */
#define FINDINGS_LIMIT ((size_t)(3 / FINDINGS_LEAST_SHARE) + CAUSE_COUNT + 1)
#define LEAST_SAMPLES 5
#define LEAST_COLLECTIONS 3

struct search {
    struct findings *findings;
    struct charges charges;
    struct inquiry inquiry;
    struct result *threads;
    double least_ns;
};

static bool is_timed(const struct search *search)
{
    return search->charges.total_ns > 0;
}

/* Without time, lines are ranked by the most that their counts could cost. */
static void blame_lines(struct search *search)
{
    FOR_EACH_CHARGE (&search->charges) {
        struct blame blame = blame_time(&search->inquiry, charge);

        blame.line->accounts[blame.cause].blamed += (double)charge->ns;
        FOR_EACH_CELL (charge->row) {
            if (!is_timed(search) && (blame = blame_count(&search->inquiry, charge, cell)).line)
                blame.line->accounts[blame.cause].blamed +=
                    (double)cell->value * search->charges.clues[cell->counter]->most_ns;
        }
    }
    FOR_EACH_LINE (&search->charges) {
        for (enum cause cause = 0; cause < CAUSE_COUNT; cause++)
            line->function->accounts[cause].function_blamed += line->accounts[cause].blamed;
    }
}

/* Of one function, or of all. */
static struct line *most_blamed(const struct search *search, const struct line *function,
                                enum cause cause)
{
    struct line *most = NULL;

    FOR_EACH_LINE (&search->charges) {
        if ((!function || line->function == function) &&
            line->accounts[cause].blamed > (most ? most->accounts[cause].blamed : 0))
            most = line;
    }
    return most;
}

/* `keeper` is the line that leads to it from then on. */
static int add_finding(struct search *search, enum cause cause, const struct line *line,
                       struct line *keeper, double ns)
{
    struct findings *findings = search->findings;
    struct finding *finding = &findings->items[findings->count];

    if (!line || findings->count == FINDINGS_LIMIT)
        return 0;
    *finding = (struct finding){
        .cause = cause,
        .frame = line->frame,
        .share = is_timed(search) ? fmin(ns / search->charges.total_ns, 1) : NAN,
        .evidence = result_new(),
        .is_plain = cause == CAUSE_HOT_LINE && line->owner != OWNER_USER,
    };
    if (!finding->evidence)
        return -ENOMEM;
    findings->count++;
    keeper->accounts[cause].finding = finding;
    return 0;
}

static int find_hog(struct search *search, struct line *function)
{
    struct findings *findings = search->findings;
    int err = add_finding(search, CAUSE_GIL, most_blamed(search, function, CAUSE_GIL), function, 0);
    struct finding *finding = function->accounts[CAUSE_GIL].finding;

    if (err || !finding)
        return err;
    err = contention_measure(&search->charges, search->threads, function, finding);
    if (!err && finding->share < FINDINGS_LEAST_SHARE) {
        result_free(findings->items[--findings->count].evidence);
        function->accounts[CAUSE_GIL].finding = NULL;
    }
    return err;
}

/* A long collection falls on a line by chance, unless that line keeps setting them off. So the
 * number of collections speaks too, and the time of a line with very few does not. */
static int find_collector(struct search *search)
{
    const struct charges *charges = &search->charges;
    struct line *most;
    double all = 0;

    FOR_EACH_CHARGE (charges) {
        struct account *account = &charge->route->charged->accounts[CAUSE_GC];

        account->suspect_ns += (double)charge->gc_ns;
        FOR_EACH_CELL (charge->row) {
            if (strstr(result_counter(charges->result, cell->counter).name, ".collections")) {
                account->blamed += (double)cell->value;
                all += (double)cell->value;
            }
        }
    }
    FOR_EACH_LINE (charges) {
        struct account *account = &line->accounts[CAUSE_GC];
        bool is_chance = all > 0 && account->blamed < LEAST_COLLECTIONS;

        account->blamed = account->blamed / fmax(all, 1) +
                          (is_chance ? 0 : 2 * account->suspect_ns / charges->gc_ns);
    }
    most = most_blamed(search, NULL, CAUSE_GC);
    return most ? add_finding(search, CAUSE_GC, most, most->function, charges->gc_ns) : 0;
}

/* A cause is found once in a function, at the line that has most of it. */
static int find_in_function(struct search *search, struct line *function)
{
    double hogged = function->accounts[CAUSE_GIL].function_blamed;
    double held = (double)result_total(search->charges.result, "gil.hold_ns");
    int err = hogged > FINDINGS_LEAST_SHARE * held ? find_hog(search, function) : 0;

    for (enum cause cause = CAUSE_GIL + 1; !err && is_timed(search) && cause < CAUSE_COUNT;
         cause++) {
        double ns = function->accounts[cause].function_blamed;

        if (ns >= search->least_ns)
            err = add_finding(search, cause, most_blamed(search, function, cause), function, ns);
    }
    return err;
}

static int find_untimed(struct search *search)
{
    int err = 0;

    for (enum cause cause = 0; !err && cause < CAUSE_COUNT; cause++) {
        struct line *most = cause == CAUSE_GIL ? NULL : most_blamed(search, NULL, cause);

        if (most && most->function->accounts[cause].function_blamed >= search->least_ns)
            err = add_finding(search, cause, most, most->function, 0);
    }
    return err;
}

static int find_all(struct search *search)
{
    const struct charges *charges = &search->charges;
    int err = 0;

    FOR_EACH_LINE (charges) {
        if (line == line->function && (err = find_in_function(search, line)))
            return err;
    }
    if (!is_timed(search))
        return find_untimed(search);
    FOR_EACH_LINE (charges) {
        double ns = line->accounts[CAUSE_HOT_LINE].blamed;

        /* A hog's finding tells of its time too. */
        if (ns >= search->least_ns && !line->function->accounts[CAUSE_GIL].finding &&
            (err = add_finding(search, CAUSE_HOT_LINE, line, line, ns)))
            return err;
    }
    return charges->gc_ns >= search->least_ns ? find_collector(search) : 0;
}

static struct finding *finding_of(struct blame blame)
{
    if (!blame.line)
        return NULL;
    if (blame.cause == CAUSE_HOT_LINE)
        return blame.line->accounts[CAUSE_HOT_LINE].finding
                   ?: blame.line->function->accounts[CAUSE_GIL].finding;
    return blame.line->function->accounts[blame.cause].finding;
}

static int add_evidence(struct finding *finding, const struct key *key, const char *counter,
                        uint64_t value)
{
    if (!finding || !value)
        return 0;
    return result_add(finding->evidence, counter, value)
               ?: result_add_row(finding->evidence, key, counter, value);
}

/* What the time went on: an errand, another callee, or one of the line's own opcodes. */
static struct key use_of(const struct charge *charge)
{
    const struct route *route = charge->route;

    if (route->errand && route->errand->name)
        return (struct key){.by = BY_FUNCTION, .function = route->errand->name};
    if (route->callee)
        return (struct key){
            .by = BY_FUNCTION, .file = route->callee->file, .function = route->callee->function};
    return (struct key){.by = BY_DETAIL, .detail = charge->row->key.detail};
}

static int gather_evidence(const struct search *search, const struct charge *charge)
{
    const struct key use = use_of(charge);
    const struct key detail = {.by = BY_DETAIL, .detail = charge->row->key.detail};
    int err = add_evidence(finding_of(blame_time(&search->inquiry, charge)), &use, KIND_CPU_TIME,
                           charge->ns)
                  ?: add_evidence(finding_of((struct blame){CAUSE_GC, charge->route->charged}),
                                  &use, KIND_GC_TIME, charge->gc_ns);

    FOR_EACH_CELL (charge->row) {
        if (!err)
            err = add_evidence(finding_of(blame_count(&search->inquiry, charge, cell)), &detail,
                               result_counter(search->charges.result, cell->counter).name,
                               cell->value);
    }
    return err;
}

static int compare_findings(const void *left, const void *right)
{
    const struct finding *a = left, *b = right;

    return COMPARE(isnan(b->share) ? -1 : b->share, isnan(a->share) ? -1 : a->share)
               ?: COMPARE(a->cause, b->cause)
               ?: strcmp(a->frame->file, b->frame->file)
               ?: COMPARE(a->frame->line, b->frame->line);
}

static double least_ns(const struct charges *charges)
{
    const struct result *result = charges->result;
    double sample_ns =
        (double)result_total(result, KIND_CPU_TIME) / fmax((double)result->samples, 1);

    if (charges->total_ns > 0)
        return fmax(FINDINGS_LEAST_SHARE * charges->total_ns, LEAST_SAMPLES * sample_ns);
    return fmax(FINDINGS_LEAST_SHARE * (double)result->nanoseconds, 1);
}

static int search_result(struct search *search)
{
    struct findings *findings = search->findings;
    int err;

    search->least_ns = least_ns(&search->charges);
    blame_lines(search);
    err = find_all(search);
    FOR_EACH_CHARGE (&search->charges) {
        if (!err)
            err = gather_evidence(search, charge);
    }
    for (size_t i = 0; !err && i < findings->count; i++) {
        findings->measured += !isnan(findings->items[i].share);
        err = wording_of_finding(&search->charges, &findings->items[i]);
    }
    qsort(findings->items, findings->count, sizeof(*findings->items), compare_findings);
    findings->is_partial =
        charges_missed_all(&search->charges) || charges_placeless(&search->charges) > 0.5;
    return err ? err : wording_of_gaps(&search->charges, &findings->notes);
}

int findings_make(const struct result *result, const struct strings *charge_to,
                  struct findings *findings)
{
    struct search search = {.findings = findings,
                            .charges = {.result = result, .stacks = &findings->stacks},
                            .inquiry = {.charges = &search.charges},
                            .threads = result_new()};
    int err;

    *findings = (struct findings){.items = calloc(FINDINGS_LIMIT, sizeof(struct finding))};
    err = findings->items && search.threads ? charges_gather(&search.charges, charge_to) : -ENOMEM;
    if (!err)
        err = inquiry_hold(&search.inquiry);
    if (!err)
        err = contention_blame(&search.charges, search.threads);
    if (!err)
        err = search_result(&search);
    result_free(search.threads);
    inquiry_release(&search.inquiry);
    charges_release(&search.charges);
    return err;
}

void findings_release(struct findings *findings)
{
    for (size_t i = 0; i < findings->count; i++) {
        result_free(findings->items[i].evidence);
        free(findings->items[i].text);
    }
    free(findings->items);
    strings_clear(&findings->notes);
    stacks_clear(&findings->stacks);
}

bool findings_replace_warning(const char *warning)
{
    return text_ends_with(warning, VMT_NEEDS_THE_VM);
}
