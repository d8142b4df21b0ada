#include "model/key.h"

#include <stddef.h>
#include <string.h>
#include <strings.h>

#include "base/array.h"

static const char *const names[] = {"process", "thread",   "cgroup", "script", "region",
                                    "stack",   "function", "line",   "detail"};

_Static_assert(1U << (ARRAY_LENGTH(names) - 1) == BY_LAST, "one name for each key");

#define FIELD(member, by, type) {#member, by, type, offsetof(struct key, member)}
const struct key_field key_fields[KEY_FIELDS] = {
    FIELD(pid, BY_PROCESS, KEY_NUMBER),  FIELD(tid, BY_THREAD, KEY_NUMBER),
    FIELD(thread, BY_THREAD, KEY_TEXT),  FIELD(cgroup, BY_CGROUP, KEY_TEXT),
    FIELD(script, BY_SCRIPT, KEY_TEXT),  FIELD(region, BY_REGION, KEY_TEXT),
    FIELD(stack, BY_STACK, KEY_STACK),   FIELD(file, BY_PLACE, KEY_TEXT),
    FIELD(function, BY_PLACE, KEY_TEXT), FIELD(first_line, BY_FUNCTION, KEY_NUMBER),
    FIELD(line, BY_LINE, KEY_NUMBER),    FIELD(detail, BY_DETAIL, KEY_TEXT),
};

const char *by_name(unsigned bit)
{
    return names[__builtin_ctz(bit)];
}

unsigned by_from_name(const char *name)
{
    for (unsigned i = 0; i < ARRAY_LENGTH(names); i++) {
        if (strcasecmp(name, names[i]) == 0)
            return 1U << i;
    }
    return 0;
}

char *by_names(char buffer[BY_NAMES_SIZE], unsigned by)
{
    char *end = buffer;

    *end = '\0';
    for (unsigned bit = 1; bit <= BY_LAST; bit <<= 1) {
        if (by & bit)
            end = stpcpy(stpcpy(end, end == buffer ? "" : ", "), by_name(bit));
    }
    return buffer;
}

unsigned by_reachable(unsigned by)
{
    return by & (BY_STACK | BY_LINE) ? by | BY_PLACE : by;
}

void key_set_frame(struct key *key, const struct stack_frame *frame)
{
    key->file = frame->file;
    key->function = frame->function;
    key->first_line = frame->first_line;
    key->line = frame->line;
}

int key_compare(const struct key *a, const struct key *b)
{
    int order = COMPARE(b->by, a->by);

    for (const struct key_field *field = key_fields; !order && field < key_fields + KEY_FIELDS;
         field++) {
        if (!(a->by & field->by))
            continue;
        if (field->type == KEY_STACK)
            order = stack_compare(a->stack, b->stack);
        else if (field->type == KEY_TEXT)
            order = strcmp(key_text(a, field), key_text(b, field));
        else
            order = COMPARE(key_number(a, field), key_number(b, field));
    }
    return order;
}

int32_t key_line(const struct key *key)
{
    return key->by & (BY_STACK | BY_LINE) ? key->line : key->first_line;
}

const char *key_text(const struct key *key, const struct key_field *field)
{
    const char *text = *(const char *const *)((const char *)key + field->offset);

    return text ? text : "";
}

int32_t key_number(const struct key *key, const struct key_field *field)
{
    return *(const int32_t *)((const char *)key + field->offset);
}

void key_set_text(struct key *key, const struct key_field *field, const char *text)
{
    *(const char **)((char *)key + field->offset) = text;
}

void key_set_number(struct key *key, const struct key_field *field, int32_t number)
{
    *(int32_t *)((char *)key + field->offset) = number;
}
