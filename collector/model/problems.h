/* Warnings with their codes: a set, sorted by text. All zeros is the empty one. */
#ifndef MODEL_PROBLEMS_H
#define MODEL_PROBLEMS_H

#include <stdbool.h>
#include <stddef.h>

#include <vmtally/problems.h>

#include "base/message.h"

struct problem {
    enum problem_code code;
    char *text;
};

struct problems {
    struct problem *items;
    size_t count;
};

/* These copy the text. Any code replaces PROBLEM_OTHER for that text.
 * `more` may be in any order. */
void problems_add(struct problems *set, enum problem_code code, const char *text);
void problems_printf(struct problems *set, enum problem_code code, const char *format, ...)
    PRINTF_LIKE(3, 4);
void problems_add_all(struct problems *set, const struct problems *more);

bool problems_have(const struct problems *set, enum problem_code code);
void problems_clear(struct problems *set);

/* PROBLEM_OTHER for a code that this release lacks. */
enum problem_code problem_code_named(const char *name);

#endif
