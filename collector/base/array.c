#include "base/array.h"

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

void *array_grow(void *items, size_t count, size_t item_size)
{
    bool full = (count & (count - 1)) == 0;

    return full ? memory_resize(items, count ? 2 * count : 1, item_size) : items;
}

static char *item_at(const struct array_order *order, const void *items, size_t index)
{
    return (char *)items + index * order->item_size;
}

size_t array_search(const struct array_order *order, const void *items, size_t count,
                    const void *item)
{
    size_t low = 0;

    while (low < count) {
        size_t middle = (low + count) / 2;

        if (order->compare(item_at(order, items, middle), item) < 0)
            low = middle + 1;
        else
            count = middle;
    }
    return low;
}

/* Moves to `fresh` those of the sorted newcomers that equal no other item, and returns
 * their number. Each of the rest replaces its equal. */
static size_t take_fresh(const struct array_order *order, void *items, size_t sorted, size_t count,
                         void *fresh)
{
    size_t taken = 0;

    for (size_t i = sorted; i < count; i++) {
        char *item = item_at(order, items, i);
        size_t index = array_search(order, items, sorted, item);
        char *to = NULL;

        if (index < sorted && order->compare(item_at(order, items, index), item) == 0)
            to = item_at(order, items, index);
        else if (taken && order->compare(item_at(order, fresh, taken - 1), item) == 0)
            to = item_at(order, fresh, taken - 1);
        if (to)
            order->release(to);
        memcpy(to ? to : item_at(order, fresh, taken++), item, order->item_size);
    }
    return taken;
}

void array_settle(const struct array_order *order, void *items, size_t sorted, size_t *count)
{
    if (*count == sorted)
        return;

    void *fresh = memory_alloc(*count - sorted, order->item_size);
    qsort(item_at(order, items, sorted), *count - sorted, order->item_size, order->compare);

    size_t left = take_fresh(order, items, sorted, *count, fresh);
    *count = sorted + left;

    /* From the back, so that no item moves twice. */
    for (; left > 0; left--) {
        const char *item = item_at(order, fresh, left - 1);
        size_t index = array_search(order, items, sorted, item);

        memmove(item_at(order, items, index + left), item_at(order, items, index),
                (sorted - index) * order->item_size);
        memcpy(item_at(order, items, index + left - 1), item, order->item_size);
        sorted = index;
    }
    free(fresh);
}
