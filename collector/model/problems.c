#include "model/problems.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/array.h"
#include "base/text.h"

static int compare(const void *a, const void *b)
{
    return strcmp(((const struct problem *)a)->text, ((const struct problem *)b)->text);
}

void problems_add(struct problems *set, enum problem_code code, const char *text)
{
    static const struct array_order order = {sizeof(struct problem), compare, NULL};
    struct problem problem = {code, text_valid_copy(text)};
    size_t at = array_search(&order, set->items, set->count, &problem);

    if (at < set->count && compare(&set->items[at], &problem) == 0) {
        set->items[at].code = MAX(set->items[at].code, code);
        free(problem.text);
        return;
    }
    set->items = array_grow(set->items, set->count, sizeof(problem));
    memmove(&set->items[at + 1], &set->items[at], (set->count++ - at) * sizeof(problem));
    set->items[at] = problem;
}

void problems_add_all(struct problems *set, const struct problems *more)
{
    for (size_t i = 0; i < more->count; i++)
        problems_add(set, more->items[i].code, more->items[i].text);
}

bool problems_have(const struct problems *set, enum problem_code code)
{
    for (size_t i = 0; i < set->count; i++) {
        if (set->items[i].code == code)
            return true;
    }
    return false;
}

void problems_clear(struct problems *set)
{
    for (size_t i = 0; i < set->count; i++)
        free(set->items[i].text);
    free(set->items);
    *set = (struct problems){0};
}

enum problem_code problem_code_named(const char *name)
{
    enum problem_code code = PROBLEM_COUNT - 1;

    while (code != PROBLEM_OTHER && strcmp(problem_name(code), name) != 0)
        code--;
    return code;
}
