#include "compare/allowances.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/array.h"
#include "model/kind.h"

static bool is_judged(const struct result *head, const struct gate_rules *rules,
                      const char *counter)
{
    return kind_traits(counter).worse == WORSE_RISE && kind_unit(counter) != UNIT_NANOSECONDS &&
           !result_is_estimate(head, counter) &&
           (!rules->selection || vmt_selection_has(rules->selection, counter));
}

static bool is_over(long double rise, uint64_t count, double percent)
{
    return 100 * rise > (long double)percent * count;
}

/* What the counters of one region have shown so far. */
struct evidence {
    struct allowance allowance;
    bool fails;
    bool is_high;      /* some two runs would fail by the gate's own threshold */
    double most_shown; /* of the allowance's counter */
};

static void weigh(struct evidence *evidence, const struct gate_rules *rules, const char *counter,
                  struct range base, struct range head)
{
    struct allowance *allowance = &evidence->allowance;
    uint64_t spread = MAX(base.most - base.least, head.most - head.least);
    long double sure = (long double)head.least - base.most;
    long double possible = (long double)head.most - base.least;
    double shown = spread ? 1 + (double)spread / (double)MAX(base.most, head.most)
                          : (double)(sure / MAX(head.most, 1));
    bool fails = is_over(sure, base.most, allowance->fail_over) &&
                 sure > (long double)ALLOWANCES_SPREADS * spread;

    if (MAX(base.most, head.most) < rules->min_count)
        return;
    evidence->fails |= fails;
    evidence->is_high |= is_over(possible, base.least, rules->fail_over);
    if (is_over(spread, base.least, allowance->fail_over) ||
        (spread && !fails && is_over(possible, base.least, allowance->fail_over)))
        allowance->kind = ALLOWANCE_UNSTEADY;
    if (!allowance->counter || shown > evidence->most_shown) {
        evidence->most_shown = shown;
        allowance->counter = counter;
        allowance->ranges[BASE] = base;
        allowance->ranges[HEAD] = head;
    }
}

static void add_if_needed(const struct result *head, const struct runs sides[SIDES],
                          const struct gate_rules *rules, const struct row *row,
                          struct allowances *found)
{
    const char *region = row->key.region;
    double own = runs_threshold(&sides[HEAD], region);
    struct evidence evidence = {
        .allowance = {.region = region, .fail_over = isnan(own) ? rules->fail_over : own}};

    for (uint32_t i = 0; i < row->cell_count; i++) {
        const char *counter = result_counter(sides[HEAD].regions, row->cells[i].counter).name;

        if (is_judged(head, rules, counter))
            weigh(&evidence, rules, counter, runs_range(&sides[BASE], region, counter),
                  runs_range(&sides[HEAD], region, counter));
    }
    if (isnan(own) && evidence.allowance.kind == ALLOWANCE_OWN)
        return;
    evidence.allowance.is_exempt = rules->gates && evidence.is_high && !evidence.fails;
    allowances_put(found, &evidence.allowance);
}

static int compare_regions(const void *left, const void *right)
{
    return strcmp(((const struct allowance *)left)->region,
                  ((const struct allowance *)right)->region);
}

void allowances_find(const struct result *head, const struct runs sides[SIDES],
                     const struct gate_rules *rules, struct allowances *found)
{
    for (size_t i = 0; i < result_row_count(sides[HEAD].regions); i++) {
        const struct row *row = result_row(sides[HEAD].regions, i);

        if (result_find_row(sides[BASE].regions, &row->key))
            add_if_needed(head, sides, rules, row, found);
    }
}

void allowances_put(struct allowances *found, const struct allowance *allowance)
{
    size_t at;

    if (ARRAY_FIND(found->items, found->count, allowance, compare_regions, &at))
        found->items[at] = *allowance;
    else
        ARRAY_INSERT(found->items, found->count, at, *allowance);
}

const struct allowance *allowances_of(const struct allowances *found, const char *region)
{
    return found->count ? bsearch(&(struct allowance){.region = region}, found->items, found->count,
                                  sizeof(*found->items), compare_regions)
                        : NULL;
}
