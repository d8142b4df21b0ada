#include "model/problems.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/array.h"
#include "base/memory.h"
#include "base/text.h"

static int compare(const void *a, const void *b)
{
    return strcmp(((const struct problem *)a)->text, ((const struct problem *)b)->text);
}

void problems_add(struct problems *set, enum problem_code code, const char *text)
{
    struct problem problem = {code, text_valid_copy(text)};
    size_t at;

    if (ARRAY_FIND(set->items, set->count, &problem, compare, &at)) {
        set->items[at].code = MAX(set->items[at].code, code);
        free(problem.text);
    } else {
        ARRAY_INSERT(set->items, set->count, at, problem);
    }
}

void problems_printf(struct problems *set, enum problem_code code, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    char *text = memory_vprintf(format, arguments);
    va_end(arguments);

    problems_add(set, code, text);
    free(text);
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
