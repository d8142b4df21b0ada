#include "base/array.h"

#include <stdlib.h>

#include "base/memory.h"

void *array_grow(void *items, size_t count, size_t item_size)
{
    bool full = (count & (count - 1)) == 0;

    return full ? memory_resize(items, count ? 2 * count : 1, item_size) : items;
}

bool array_find(const void *items, size_t count, size_t item_size, const void *item,
                int (*compare)(const void *a, const void *b), size_t *index)
{
    size_t low = 0, high = count;

    while (low < high) {
        size_t middle = (low + high) / 2;

        if (compare((const char *)items + middle * item_size, item) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    *index = low;
    return low < count && compare((const char *)items + low * item_size, item) == 0;
}

/* Moves to `fresh` those of the sorted newcomers that equal no other item, and returns
 * their number. Each of the rest replaces its equal. */
static size_t take_fresh(const struct array_order *order, char *items, size_t sorted, size_t count,
                         char *fresh)
{
    const size_t size = order->item_size;
    size_t taken = 0, at;

    for (char *item = items + sorted * size; item < items + count * size; item += size) {
        char *equal = NULL;

        if (array_find(items, sorted, size, item, order->compare, &at))
            equal = items + at * size;
        else if (taken && order->compare(fresh + (taken - 1) * size, item) == 0)
            equal = fresh + (taken - 1) * size;
        if (equal)
            order->release(equal);
        memcpy(equal ? equal : fresh + taken++ * size, item, size);
    }
    return taken;
}

void array_settle(const struct array_order *order, void *array, size_t sorted, size_t *count)
{
    if (*count == sorted)
        return;

    const size_t size = order->item_size;
    char *items = array, *fresh = memory_alloc(*count - sorted, size);
    qsort(items + sorted * size, *count - sorted, size, order->compare);

    size_t left = take_fresh(order, items, sorted, *count, fresh);
    *count = sorted + left;

    /* From the back, so that no item moves twice. */
    for (size_t at; left > 0; left--, sorted = at) {
        const char *item = fresh + (left - 1) * size;

        array_find(items, sorted, size, item, order->compare, &at);
        memmove(items + (at + left) * size, items + at * size, (sorted - at) * size);
        memcpy(items + (at + left - 1) * size, item, size);
    }
    free(fresh);
}
