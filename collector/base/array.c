#include "base/array.h"

#include <stdbool.h>
#include <stdlib.h>

void *array_grow(void *items, size_t count, size_t item_size)
{
    bool full = (count & (count - 1)) == 0;

    return full ? reallocarray(items, count ? 2 * count : 1, item_size) : items;
}
