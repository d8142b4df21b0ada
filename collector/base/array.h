/* Arrays, fixed and growing. */
#ifndef BASE_ARRAY_H
#define BASE_ARRAY_H

#include <stddef.h>

#include <vmtally/array.h>

/* -1, 0 or 1, for qsort(). */
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

/* Makes room for one more item in a heap array that has only ever been grown by
 * this function; its capacity follows from `count`. Returns the array, which may
 * have moved, or NULL without memory, and then the old one is still valid. */
void *array_grow(void *items, size_t count, size_t item_size);

#endif
