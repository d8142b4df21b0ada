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

static void release(void *problem)
{
    free(((struct problem *)problem)->text);
}

void problems_add(struct problems *set, enum problem_code code, const char *text)
{
    problems_add_all(set, &(struct problems){&(struct problem){code, (char *)text}, 1});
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
    static const struct array_order order = {sizeof(struct problem), compare, release};
    size_t sorted = set->count, at;

    for (size_t i = 0; i < more->count; i++) {
        const struct problem *one = &more->items[i];

        if (ARRAY_FIND(set->items, sorted, one, compare, &at))
            set->items[at].code = MAX(set->items[at].code, one->code);
        else
            ARRAY_APPEND(set->items, set->count,
                         (struct problem){one->code, text_valid_copy(one->text)});
    }
    array_settle(&order, set->items, sorted, &set->count);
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
