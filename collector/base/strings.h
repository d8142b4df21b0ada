/* A list of owned strings. All zeros is the empty list. */
#ifndef BASE_STRINGS_H
#define BASE_STRINGS_H

#include <stdbool.h>
#include <stddef.h>

#define STRINGS_LIMIT 65536 /* of the items of a list in a saved result; its reader checks */

struct strings {
    char **items;
    size_t count;
};

/* These copy the text, as text_valid_copy() does. */
void strings_append(struct strings *list, const char *text);
void strings_append_all(struct strings *list, const struct strings *more);

/* For a list used as a set, which stays sorted and free of repeats. `more` may be any list. */
void strings_insert(struct strings *set, const char *text);
void strings_insert_all(struct strings *set, const struct strings *more);
bool strings_contains(const struct strings *set, const char *text);

/* For a set of "name=value". Inserting replaces the item of the same name. Finding gives
 * the first value of a name, or NULL. */
void strings_insert_named(struct strings *set, const struct strings *more);
const char *strings_find_value(const struct strings *set, const char *name);

/* Tries each item, so it is for short lists. */
bool strings_has(const struct strings *list, const char *text);
bool strings_equal(const struct strings *a, const struct strings *b);

/* Returns a string to free. */
char *strings_join(const struct strings *list, const char *separator);

void strings_keep(struct strings *list, bool (*keeps)(const char *text, const void *context),
                  const void *context);
void strings_clear(struct strings *list);

#endif
