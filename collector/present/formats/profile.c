#include "present/formats/profile.h"

#include <stdlib.h>

#include "base/array.h"
#include "base/memory.h"
#include "model/kind.h"

struct sort_key {
    bool has_place;
    unsigned tier;
    uint64_t total;
};

static int compare_counters(const void *left, const void *right, void *all)
{
    size_t i = *(const size_t *)left;
    size_t j = *(const size_t *)right;
    const struct sort_key *a = (const struct sort_key *)all + i;
    const struct sort_key *b = (const struct sort_key *)all + j;
    int order = COMPARE(b->has_place, a->has_place);

    if (!order)
        order = COMPARE(b->total > 0, a->total > 0);
    if (!order)
        order = COMPARE(a->tier, b->tier);
    if (!order)
        order = COMPARE(b->total, a->total);
    return order ? order : COMPARE(i, j);
}

/* Idle threads would make waits the largest of the estimates. */
static unsigned tier_of(const struct result *result, const char *counter)
{
    if (!result_is_estimate(result, counter))
        return 3 + kind_tier(counter);
    return kind_of(counter) == KIND_TIME ? 0 : kind_unit(counter) == UNIT_NANOSECONDS ? 1 : 2;
}

size_t *profile_rank_counters(const struct result *result)
{
    size_t count = result_counter_count(result);
    struct sort_key *keys = memory_alloc(count, sizeof(*keys));
    size_t *numbers = memory_alloc(count, sizeof(*numbers));

    for (size_t i = 0; i < count; i++) {
        struct counter counter = result_counter(result, i);

        keys[i].tier = tier_of(result, counter.name);
        keys[i].total = counter.total;
        numbers[i] = i;
    }
    for (size_t i = 0; i < result_row_count(result); i++) {
        const struct row *row = result_row(result, i);

        for (uint32_t j = 0; row->key.by & BY_CODE && j < row->cell_count; j++)
            keys[row->cells[j].counter].has_place = true;
    }
    qsort_r(numbers, count, sizeof(*numbers), compare_counters, keys);
    free(keys);
    return numbers;
}

const char *profile_rest_name(const struct printing *printing)
{
    return printing->view->file ? "(elsewhere)" : "(unattributed)";
}
