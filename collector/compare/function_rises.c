#include "compare/function_rises.h"

#include "compare/matching.h"

#define BY_BOTH (BY_REGION | BY_FUNCTION)

/* A table of the counters that failed in each region. */
static void index_failures(const struct comparison *comparison, struct result *failed)
{
    for (size_t i = 0; i < comparison->rows.count; i++) {
        const struct change *change = &comparison->rows.items[i];
        struct key region = key_of_region(change->key->region);

        if (change->fails && change->key->by & BY_REGION)
            result_add_row(failed, &region, change->counter, 1);
    }
}

static void match(const struct comparison *comparison, unsigned by,
                  const struct result *const inputs[SIDES], struct result *sides[SIDES])
{
    struct view view = comparison->options->view;

    view.by = by;
    matching_apply(&view, by, &comparison->options->prefixes, inputs, sides);
}

/* `overall` is by function alone, over all regions. It has no sides unless the order differs. */
static void add_risen(struct comparison *comparison, const struct row *row,
                      const struct result *failed, struct result *const overall[SIDES])
{
    struct result *const *sides = comparison->by_function;
    struct key region = key_of_region(row->key.region);
    struct key function = row->key;

    function.by = BY_FUNCTION;
    for (size_t i = 0; i < row->cell_count; i++) {
        const char *counter = result_counter(sides[HEAD], row->cells[i].counter).name;
        struct change change = {.counter = counter,
                                .key = &row->key,
                                .base = result_value(sides[BASE], &row->key, counter),
                                .head = row->cells[i].value,
                                .verdict = VERDICT_WORSE};

        change.before = change.base / comparison->divisors[BASE];
        change.after = change.head / comparison->divisors[HEAD];
        if (change.after <= change.before || !result_value(failed, &region, counter))
            continue;
        change.moved = overall[BASE] && result_value(overall[HEAD], &function, counter) <=
                                            result_value(overall[BASE], &function, counter);
        changes_add(&comparison->function_rises, &change);
    }
}

void function_rises_find(struct comparison *comparison)
{
    const struct pairing *pairing = comparison->options->pairing;
    struct result *failed, *overall[SIDES] = {0};

    if (!pairing || !comparison->failures ||
        (comparison->by & (BY_REGION | BY_CODE)) != BY_REGION ||
        !(by_reachable(pairing->kept[BASE]->by) & by_reachable(pairing->kept[HEAD]->by) &
          BY_FUNCTION))
        return;
    failed = result_new();
    index_failures(comparison, failed);
    match(comparison, BY_BOTH, pairing->kept, comparison->by_function);
    if (pairing_order_differs(pairing))
        match(comparison, BY_FUNCTION, pairing->inputs, overall);
    for (size_t i = 0; i < result_row_count(comparison->by_function[HEAD]); i++) {
        const struct row *row = result_row(comparison->by_function[HEAD], i);

        if (row->key.by == BY_BOTH)
            add_risen(comparison, row, failed, overall);
    }
    changes_sort(&comparison->function_rises);
    result_free(overall[BASE]);
    result_free(overall[HEAD]);
    result_free(failed);
}
