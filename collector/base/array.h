/* Arrays, fixed and growing. */
#ifndef BASE_ARRAY_H
#define BASE_ARRAY_H

#include <stdbool.h>
#include <stddef.h>
#include <string.h>

#include <vmtally/array.h>

/* -1, 0 or 1, for qsort(). */
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

/* Makes room for one more item in a heap array that has only ever been grown by
 * this function; its capacity follows from `count`. Returns the array, which may
 * have moved. */
void *array_grow(void *items, size_t count, size_t item_size);

#define ARRAY_APPEND(items, count, ...)                                                            \
    do {                                                                                           \
        (items) = array_grow(items, count, sizeof(*(items)));                                      \
        (items)[count] = __VA_ARGS__;                                                              \
        (count)++;                                                                                 \
    } while (0)

#define ARRAY_INSERT(items, count, index, ...)                                                     \
    do {                                                                                           \
        (items) = array_grow(items, count, sizeof(*(items)));                                      \
        memmove(&(items)[(index) + 1], &(items)[index], ((count) - (index)) * sizeof(*(items)));   \
        (items)[index] = __VA_ARGS__;                                                              \
        (count)++;                                                                                 \
    } while (0)

/* Whether a sorted array has the item. `index` gets its first equal's, or where it belongs. */
bool array_find(const void *items, size_t count, size_t item_size, const void *item,
                int (*compare)(const void *a, const void *b), size_t *index);

#define ARRAY_FIND(items, count, item, compare, index)                                             \
    array_find(items, count, sizeof(*(items)), item, compare, index)

/* How the items of a sorted array without repeats compare, and how to free one. */
struct array_order {
    size_t item_size;
    int (*compare)(const void *a, const void *b);
    void (*release)(void *item);
};

/* Sorts the items that were appended after the first `sorted` into their places, in one
 * pass: one insertion after another would be quadratic. Of equal items the later stays. */
void array_settle(const struct array_order *order, void *array, size_t sorted, size_t *count);

#endif
