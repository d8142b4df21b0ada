#include "compare/change.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"

double change_percent(const struct change *change)
{
    if (change->before == 0)
        return change->after == 0 ? 0 : INFINITY;
    return (double)(100 * (change->after - change->before) / change->before);
}

void changes_add(struct changes *changes, const struct change *change)
{
    ARRAY_APPEND(changes->items, changes->count, *change);
}

static int compare_changes(const void *left, const void *right)
{
    const struct change *a = left;
    const struct change *b = right;
    int order = COMPARE(fabsl(b->after - b->before), fabsl(a->after - a->before));

    if (!order)
        order = strcmp(a->counter, b->counter);
    return order || !a->key ? order : key_compare(a->key, b->key);
}

void changes_sort(struct changes *changes)
{
    if (changes->count)
        qsort(changes->items, changes->count, sizeof(*changes->items), compare_changes);
}
