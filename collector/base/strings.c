#include "base/strings.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/text.h"

/* Takes over `copy`, which may be the NULL of a failed allocation. */
static int put_at(struct strings *list, size_t index, char *copy)
{
    bool full = list->count == STRINGS_LIMIT;
    char **items = copy && !full ? array_grow(list->items, list->count, sizeof(*items)) : NULL;

    if (!items) {
        free(copy);
        return full ? -E2BIG : -ENOMEM;
    }
    memmove(items + index + 1, items + index, (list->count - index) * sizeof(*items));
    items[index] = copy;
    list->items = items;
    list->count++;
    return 0;
}

int strings_append(struct strings *list, const char *text)
{
    return put_at(list, list->count, text_valid_copy(text));
}

int strings_insert(struct strings *set, const char *text)
{
    char *copy = text_valid_copy(text);
    size_t low = 0;
    size_t high = set->count;

    while (copy && low < high) {
        size_t middle = (low + high) / 2;
        int order = strcmp(copy, set->items[middle]);

        if (order == 0) {
            free(copy);
            return 0;
        }
        if (order < 0)
            high = middle;
        else
            low = middle + 1;
    }
    return put_at(set, low, copy);
}

static int add_each(struct strings *list, const struct strings *more,
                    int (*add)(struct strings *, const char *))
{
    int err = 0;

    for (size_t i = 0; !err && i < more->count; i++)
        err = add(list, more->items[i]);
    return err;
}

int strings_append_all(struct strings *list, const struct strings *more)
{
    return add_each(list, more, strings_append);
}

int strings_insert_all(struct strings *set, const struct strings *more)
{
    return add_each(set, more, strings_insert);
}

bool strings_has(const struct strings *list, const char *text)
{
    for (size_t i = 0; i < list->count; i++) {
        if (strcmp(list->items[i], text) == 0)
            return true;
    }
    return false;
}

bool strings_equal(const struct strings *a, const struct strings *b)
{
    if (a->count != b->count)
        return false;
    for (size_t i = 0; i < a->count; i++) {
        if (strcmp(a->items[i], b->items[i]) != 0)
            return false;
    }
    return true;
}

char *strings_join(const struct strings *list, const char *separator)
{
    size_t size = 1;

    for (size_t i = 0; i < list->count; i++)
        size += strlen(list->items[i]) + strlen(separator);

    char *joined = calloc(size, 1);
    char *end = joined;
    for (size_t i = 0; joined && i < list->count; i++)
        end = stpcpy(stpcpy(end, i ? separator : ""), list->items[i]);
    return joined;
}

void strings_remove(struct strings *list, size_t index)
{
    free(list->items[index]);
    list->count--;
    memmove(list->items + index, list->items + index + 1, (list->count - index) * sizeof(char *));
}

void strings_clear(struct strings *list)
{
    for (size_t i = 0; i < list->count; i++)
        free(list->items[i]);
    free(list->items);
    *list = (struct strings){0};
}
