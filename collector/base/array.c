#include "base/array.h"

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
