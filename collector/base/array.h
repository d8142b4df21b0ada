/* Arrays, fixed and growing. */
#ifndef BASE_ARRAY_H
#define BASE_ARRAY_H

#include <stddef.h>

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

/* How the items of a sorted array without repeats compare, and how to free one. */
struct array_order {
    size_t item_size;
    int (*compare)(const void *a, const void *b);
    void (*release)(void *item);
};

/* The index of the first of the sorted items that is not less than `item`. */
size_t array_search(const struct array_order *order, const void *items, size_t count,
                    const void *item);

/* Sorts the items that were appended after the first `sorted` into their places, in one
 * pass. Of equal items the later stays. */
void array_settle(const struct array_order *order, void *items, size_t sorted, size_t *count);

#endif
