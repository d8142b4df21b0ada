#include "base/strings.h"

#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/memory.h"
#include "base/text.h"

static int compare_texts(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

/* Up to and with the "=", which orders different names as their whole texts are. */
static int compare_names(const void *a, const void *b)
{
    const char *text = *(char *const *)a;

    return strncmp(text, *(char *const *)b, strcspn(text, "=") + 1);
}

static void release_text(void *item)
{
    free(*(char **)item);
}

void strings_append(struct strings *list, const char *text)
{
    ARRAY_APPEND(list->items, list->count, text_valid_copy(text));
}

void strings_append_all(struct strings *list, const struct strings *more)
{
    for (size_t i = 0; i < more->count; i++)
        strings_append(list, more->items[i]);
}

static void insert(struct strings *set, const struct strings *more,
                   int (*compare)(const void *, const void *))
{
    size_t sorted = set->count;

    for (size_t i = 0; i < more->count; i++) {
        if (!strings_contains(&(struct strings){set->items, sorted}, more->items[i]))
            strings_append(set, more->items[i]);
    }
    array_settle(&(struct array_order){sizeof(char *), compare, release_text}, set->items, sorted,
                 &set->count);
}

void strings_insert(struct strings *set, const char *text)
{
    insert(set, &(struct strings){(char **)&text, 1}, compare_texts);
}

void strings_insert_all(struct strings *set, const struct strings *more)
{
    insert(set, more, compare_texts);
}

void strings_insert_named(struct strings *set, const struct strings *more)
{
    insert(set, more, compare_names);
}

bool strings_contains(const struct strings *set, const char *text)
{
    size_t at;

    return ARRAY_FIND(set->items, set->count, &text, compare_texts, &at);
}

const char *strings_find_value(const struct strings *set, const char *name)
{
    size_t length = strlen(name), first;

    ARRAY_FIND(set->items, set->count, &name, compare_texts, &first);

    /* A longer name may come between, if it goes on with a character below "=". */
    for (size_t i = first; i < set->count && text_starts_with(set->items[i], name); i++) {
        if (set->items[i][length] == '=')
            return set->items[i] + length + 1;
    }
    return NULL;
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

    char *joined = memory_alloc(size, 1);
    char *end = joined;
    for (size_t i = 0; i < list->count; i++)
        end = stpcpy(stpcpy(end, i ? separator : ""), list->items[i]);
    return joined;
}

void strings_keep(struct strings *list, bool (*keeps)(const char *text, const void *context),
                  const void *context)
{
    size_t kept = 0;

    for (size_t i = 0; i < list->count; i++) {
        if (keeps(list->items[i], context))
            list->items[kept++] = list->items[i];
        else
            free(list->items[i]);
    }
    list->count = kept;
}

void strings_clear(struct strings *list)
{
    for (size_t i = 0; i < list->count; i++)
        free(list->items[i]);
    free(list->items);
    *list = (struct strings){0};
}
