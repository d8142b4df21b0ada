#include "model/top_rows.h"

#include <stdlib.h>

#include "base/array.h"
#include "base/memory.h"
#include "model/kind.h"

/* The largest rows by one of these can be small by every other counter, as a leak's are. */
static const char *const apart[] = {KIND_CPU_TIME, KIND_WAIT_TIME, KIND_TASK_WAIT_TIME,
                                    KIND_LIVE_BYTES};

struct ranked {
    const struct row *row;
    unsigned __int128 weights[KIND_TIERS]; /* each decides only where those before it do not */
    bool is_kept;
};

static struct ranked rank(const struct result *result, const struct row *row)
{
    struct ranked ranked = {.row = row};

    for (const struct cell *cell = row->cells; cell < row->cells + row->cell_count; cell++)
        ranked.weights[kind_tier(result_counter(result, cell->counter).name)] += cell->value;
    return ranked;
}

static int compare_ranked(const void *left, const void *right)
{
    const struct ranked *a = left;
    const struct ranked *b = right;

    for (unsigned tier = 0; tier < KIND_TIERS; tier++) {
        if (a->weights[tier] != b->weights[tier])
            return COMPARE(b->weights[tier], a->weights[tier]);
    }
    return key_compare(&a->row->key, &b->row->key);
}

static int compare_by_counter(const void *left, const void *right, void *number)
{
    const struct ranked *a = left;
    const struct ranked *b = right;

    return COMPARE(row_value(b->row, *(size_t *)number), row_value(a->row, *(size_t *)number))
               ?: compare_ranked(a, b);
}

static void keep_largest(struct ranked *rows, size_t count, size_t top, size_t counter)
{
    qsort_r(rows, count, sizeof(*rows), compare_by_counter, &counter);
    for (size_t i = 0; i < top && row_value(rows[i].row, counter); i++)
        rows[i].is_kept = true;
}

struct result *top_rows_keep(struct result *from, size_t top)
{
    struct result *to = result_new();
    size_t count = result_row_count(from), counter;
    struct ranked *rows = memory_alloc(count, sizeof(*rows));

    for (size_t i = 0; i < count; i++)
        rows[i] = rank(from, result_row(from, i));
    for (size_t i = 0; top && top < count && i < ARRAY_LENGTH(apart); i++) {
        if (result_find(from, apart[i], &counter))
            keep_largest(rows, count, top, counter);
    }
    qsort(rows, count, sizeof(*rows), compare_ranked);

    result_add_totals(to, from);
    for (size_t i = 0; i < count; i++) {
        if (!top || i < top || rows[i].is_kept)
            result_move_row(to, from, rows[i].row);
    }
    free(rows);
    result_free(from);
    return to;
}
