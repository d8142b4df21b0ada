#include "present/tables/repeats.h"

#include <stdio.h>
#include <string.h>

#include "base/memory.h"
#include "model/kind.h"

#define NAME_SIZE (2 * VMT_NAME_LIMIT)

/* The changes that can be repeated are marked in a result, under their keys and the names
 * spec.F.miss, spec.F.failure and spec.F.miss_reason. One failing mark outweighs all others. */
static uint64_t weight_of(const struct change *change)
{
    return change->fails ? 1ULL << 32 : 1;
}

/* Past a result's limits a mark is lost, and a repeat is shown as any other change. */
static void mark(struct result *marks, const struct change *change)
{
    struct name_parts parts;
    char name[NAME_SIZE];

    kind_split(change->counter, &parts);
    if (change->before == change->after ||
        (parts.kind != KIND_SPEC && parts.kind != KIND_MISS_REASON))
        return;
    snprintf(name, sizeof(name), "spec.%s.%s", parts.subject,
             parts.kind == KIND_SPEC ? parts.aspect : "miss_reason");
    if (change->key)
        result_add_row(marks, change->key, name, weight_of(change));
    else
        result_add(marks, name, weight_of(change));
}

static bool is_marked(const struct result *marks, const struct change *change, const char *family,
                      const char *aspect)
{
    char name[NAME_SIZE];

    snprintf(name, sizeof(name), "spec.%s.%s", family, aspect);
    return (change->key ? result_value(marks, change->key, name) : result_total(marks, name)) >=
           weight_of(change);
}

static bool is_repeat(const struct result *marks, const struct change *change)
{
    struct name_parts parts;

    kind_split(change->counter, &parts);
    if (change->before == change->after)
        return false;
    if (parts.kind == KIND_MISS_REASON || parts.kind == KIND_FAILURE_REASON)
        return is_marked(marks, change, parts.subject,
                         parts.kind == KIND_MISS_REASON ? "miss" : "failure");

    /* A form's name starts with its family's. */
    for (char *end; parts.kind == KIND_FORM_MISS && (end = strrchr(parts.subject, '_'));) {
        *end = '\0';
        if (is_marked(marks, change, parts.subject, "miss") ||
            is_marked(marks, change, parts.subject, "miss_reason"))
            return true;
    }
    return false;
}

bool *repeats_find(const struct changes *changes)
{
    struct result *marks = result_new();
    bool *repeats = memory_alloc(changes->count, sizeof(*repeats));

    for (size_t i = 0; i < changes->count; i++)
        mark(marks, &changes->items[i]);
    for (size_t i = 0; i < changes->count; i++)
        repeats[i] = is_repeat(marks, &changes->items[i]);
    result_free(marks);
    return repeats;
}
