/* There are two causes. A race between threads has few outcomes, so among hundreds of tests some
 * get the lower one in every run of the base and the higher in every run of the head; but the
 * functions in it vary in other tests too. And work that is done once, such as filling a cache,
 * moves to another test when the order changes. */
#include "compare/false_positives.h"

#include <sys/param.h>

#include "compare/matching.h"
#include "model/kind.h"

/* Luck is rare, so a function must have fallen in this many unsteady regions for each failed one in
 * which it rose. One test with random data then hides no regression in the others. */
#define FALLS_A_RISE 4

/* Results serve as tables. */
struct work {
    const struct comparison *comparison;
    struct pairing *pairing;
    struct result *noise;     /* by function: how far it has been seen to vary */
    struct result *falls;     /* by function: the unsteady regions in which it fell */
    struct result *rises;     /* by function: the failed regions in which it rose */
    struct result *explained; /* by region: the part of its rise that is no regression */
    struct strings moved;     /* regions that call a function which others called before */
    struct strings regressed; /* regions with a rise that is one */
};

/* Only falls tell of noise, since a rise may be the regression that we are looking for. */
static void note_falls(struct work *work, struct result *const sides[SIDES], const struct row *row)
{
    const struct key function = key_of_function(&row->key);

    for (const struct cell *cell = row->cells; cell < row->cells + row->cell_count; cell++) {
        const char *counter = result_counter(sides[BASE], cell->counter).name;
        uint64_t fall =
            cell->value - MIN(cell->value, result_value(sides[HEAD], &row->key, counter));
        uint64_t known = result_value(work->noise, &function, counter), spread = 0;

        for (int side = BASE; fall > known && side <= HEAD; side++) {
            struct range range = runs_range(&work->pairing->sides[side], row->key.region, counter);

            spread = MAX(spread, range.most - range.least);
        }
        if (fall)
            result_add_row(work->falls, &function, counter, 1);
        if (MIN(fall, spread) > known)
            result_add_row(work->noise, &function, counter, MIN(fall, spread) - known);
    }
}

static void measure_noise(struct work *work)
{
    const struct comparison_options *options = work->comparison->options;
    struct view view = options->view;
    struct result *sides[SIDES] = {0};

    view.by = BY_REGION | BY_FUNCTION;
    matching_apply(&view, view.by, &options->prefixes, work->pairing->inputs, sides);
    for (size_t i = 0; i < result_row_count(sides[BASE]); i++) {
        const struct row *row = result_row(sides[BASE], i);
        const struct allowance *allowance =
            row->key.by == view.by ? allowances_of(&work->pairing->allowances, row->key.region)
                                   : NULL;

        if (allowance && allowance->kind == ALLOWANCE_UNSTEADY)
            note_falls(work, sides, row);
    }
    result_free(sides[BASE]);
    result_free(sides[HEAD]);
}

static void explain_rises(struct work *work)
{
    const struct changes *rises = &work->comparison->function_rises;

    for (size_t i = 0; i < rises->count; i++) {
        const struct change *change = &rises->items[i];
        const struct key function = key_of_function(change->key);

        result_add_row(work->rises, &function, change->counter, 1);
        if (change->moved && !result_find_row(work->comparison->by_function[BASE], change->key))
            strings_insert(&work->moved, change->key->region);
    }
    for (size_t i = 0; i < rises->count; i++) {
        const struct change *change = &rises->items[i];
        const struct key region = key_of_region(change->key->region),
                         function = key_of_function(change->key);
        uint64_t rise = change->head - MIN(change->head, change->base);
        uint64_t noise = result_value(work->noise, &function, change->counter);

        if (result_value(work->falls, &function, change->counter) <
            FALLS_A_RISE * result_value(work->rises, &function, change->counter))
            noise = 0;
        if (!change->moved || !strings_contains(&work->moved, region.region))
            rise = (uint64_t)MIN(rise, (long double)ALLOWANCES_SPREADS * noise);
        result_add_row(work->explained, &region, change->counter, rise);
    }
}

static bool is_explained(const struct work *work, const struct change *change)
{
    struct change rest = *change;

    rest.after -= result_value(work->explained, change->key, change->counter) /
                  work->comparison->divisors[HEAD];
    return !change->estimate && kind_unit(change->counter) != UNIT_NANOSECONDS &&
           change_percent(&rest) <= comparison_threshold(work->comparison->options, change->key);
}

/* The names must outlive the comparison, so they are the pairing's own. */
static void exempt(const struct work *work, const struct change *change)
{
    const struct runs *sides = work->pairing->sides;
    const struct result *regions = sides[HEAD].regions;
    const struct row *row = result_find_row(regions, change->key);
    const char *region = change->key->region;
    size_t counter;

    if (!row || !result_find(regions, change->counter, &counter))
        return;
    allowances_put(
        &work->pairing->allowances,
        &(struct allowance){.region = row->key.region,
                            .kind = strings_contains(&work->moved, region) ? ALLOWANCE_MOVED
                                                                           : ALLOWANCE_UNSTEADY,
                            .is_exempt = true,
                            .counter = result_counter(regions, counter).name,
                            .ranges = {runs_range(&sides[BASE], region, change->counter),
                                       runs_range(&sides[HEAD], region, change->counter)}});
}

bool false_positives_exempt(const struct comparison *comparison, struct pairing *pairing)
{
    const struct changes *rows = &comparison->rows;
    struct work work = {.comparison = comparison, .pairing = pairing};
    bool any = false;

    if (!comparison->function_rises.count)
        return false;
    work.noise = result_new();
    work.falls = result_new();
    work.rises = result_new();
    work.explained = result_new();
    if (pairing->allowances.count)
        measure_noise(&work);
    explain_rises(&work);
    for (size_t i = 0; i < rows->count; i++) {
        if (rows->items[i].fails && !is_explained(&work, &rows->items[i]))
            strings_insert(&work.regressed, rows->items[i].key->region);
    }
    for (size_t i = 0; i < rows->count; i++) {
        if (rows->items[i].fails &&
            !strings_contains(&work.regressed, rows->items[i].key->region)) {
            exempt(&work, &rows->items[i]);
            any = true;
        }
    }
    strings_clear(&work.moved);
    strings_clear(&work.regressed);
    result_free(work.noise);
    result_free(work.falls);
    result_free(work.rises);
    result_free(work.explained);
    return any;
}
