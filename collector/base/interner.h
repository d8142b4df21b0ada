/* Numbers distinct byte strings from 0, and keeps one copy of each. All zeros is
 * an empty interner. */
#ifndef BASE_INTERNER_H
#define BASE_INTERNER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct interned {
    const char *bytes; /* followed by a NUL; never moves */
    uint32_t size;
    uint32_t hash;
};

struct interner {
    struct interned *entries; /* by number */
    uint32_t count;

    /* Private. */
    uint32_t likely; /* the number after the one last asked for */
    uint32_t *slots; /* an open hash table of numbers plus 1 */
    uint32_t slot_count;
    struct chunk *chunks;
};

/* Returns the string's number. A new string gets the old value of `count`. */
uint32_t interner_add(struct interner *interner, const void *bytes, size_t size);
bool interner_find(const struct interner *interner, const void *bytes, size_t size,
                   uint32_t *number);

/* As interner_find(), and faster when strings come back in the order of their numbers. */
bool interner_find_next(struct interner *interner, const void *bytes, size_t size,
                        uint32_t *number);

/* Adds a text, made valid UTF-8. */
uint32_t interner_add_text(struct interner *interner, const char *text);

void interner_clear(struct interner *interner);

#endif
