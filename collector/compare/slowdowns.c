#include "compare/slowdowns.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* A rise must pass both. */
#define NOISE_FACTOR 2
#define NOISE_NS 2000000

/* Every run of the head must be so far over every run of the base to fail. Load and another
 * processor each explain a factor of up to 3. */
#define FAILING_FACTOR 10
#define FAILING_NS 20000000

static void add_if_slower(struct changes *found, const long double divisors[SIDES],
                          const struct key *key, uint64_t base, uint64_t head)
{
    struct change change = {.counter = SLOWDOWNS_COUNTER,
                            .key = key,
                            .base = base,
                            .head = head,
                            .before = base / divisors[BASE],
                            .after = head / divisors[HEAD]};

    if (base && change.after > NOISE_FACTOR * change.before &&
        (change.after - change.before) * divisors[HEAD] > NOISE_NS)
        changes_add(found, &change);
}

static int compare_regions(const void *left, const void *right)
{
    return strcmp(((const struct change *)left)->key->region,
                  ((const struct change *)right)->key->region);
}

void slowdowns_find(const struct pairing *pairing, const long double divisors[SIDES],
                    struct changes *found)
{
    if (!slowdowns_are_visible(pairing))
        return;
    if (!pairing->sides[BASE].regions) {
        add_if_slower(found, divisors, NULL, result_total(pairing->kept[BASE], SLOWDOWNS_COUNTER),
                      result_total(pairing->kept[HEAD], SLOWDOWNS_COUNTER));
        return;
    }
    for (size_t i = 0; i < result_row_count(pairing->sides[HEAD].regions); i++) {
        const struct key *key = &result_row(pairing->sides[HEAD].regions, i)->key;

        if (result_find_row(pairing->sides[BASE].regions, key))
            add_if_slower(found, divisors, key,
                          runs_range(&pairing->sides[BASE], key->region, SLOWDOWNS_COUNTER).least,
                          runs_range(&pairing->sides[HEAD], key->region, SLOWDOWNS_COUNTER).least);
    }
    if (found->count)
        qsort(found->items, found->count, sizeof(*found->items), compare_regions);
}

bool slowdowns_touch(const struct changes *found, const struct key *key)
{
    if (!found->count || !key || !(key->by & BY_REGION))
        return found->count;
    return bsearch(&(struct change){.key = key}, found->items, found->count, sizeof(*found->items),
                   compare_regions);
}

bool slowdowns_fail(const struct pairing *pairing, const struct key *key)
{
    struct range base, head;

    if (!pairing || !key || key->by != BY_REGION)
        return false;
    base = runs_range(&pairing->sides[BASE], key->region, SLOWDOWNS_COUNTER);
    head = runs_range(&pairing->sides[HEAD], key->region, SLOWDOWNS_COUNTER);
    return base.runs > 1 && head.runs > 1 && head.least / FAILING_FACTOR > base.most &&
           head.least - base.most > FAILING_NS;
}

void slowdowns_warn(const struct changes *found, struct problems *problems)
{
    char others[48] = "";

    if (!found->count)
        return;
    if (found->count > 1)
        snprintf(others, sizeof(others), " and %zu more", found->count - 1);
    problems_printf(problems, PROBLEM_CPU_TIME_ROSE,
                    "CPU time rose far beyond noise in %s%s; work inside C is not counted, so "
                    "a lower count there is not called better",
                    found->items[0].key ? found->items[0].key->region : "the regions", others);
}

bool slowdowns_are_visible(const struct pairing *pairing)
{
    return pairing && result_total(pairing->inputs[BASE], SLOWDOWNS_COUNTER) &&
           result_total(pairing->inputs[HEAD], SLOWDOWNS_COUNTER);
}
