#include "input/failure_kinds.h"

#include <ctype.h>
#include <fnmatch.h>
#include <string.h>

#include "base/array.h"
#include "base/text.h"
#include "model/opcodes.h"

#define COMMON_KINDS 9 /* the numbers below mean the same in every family */
#define NAMES_LIMIT 64 /* of one number; CPython has one for each family at most */

/* The families whose kinds do not start with the family's own name. */
static const struct {
    const char *families;
    const char *prefix;
} prefixes[] = {
    {"LOAD_SUPER_ATTR", "super"}, {"*_ATTR", "attr"}, {"*_SUBSCR", "subscr"},
    {"*_ITER", "iter"},           {"SEND", "iter"},   {"CALL_*", "call"},
};

void failure_kinds_read(struct json_reader *reader, struct failure_kinds *kinds)
{
    kinds->given = true;
    for (json_open(reader, '{'); json_member(reader);) {
        uint64_t number;
        const char *end = text_parse_count(reader->string, &number);

        if (!end || *end || number >= FAILURE_KIND_NUMBERS) {
            json_skip(reader);
            continue;
        }
        for (json_open(reader, '['); json_item(reader);) {
            json_string(reader);
            for (char *at = reader->string; *at; at++)
                *at = (char)tolower((unsigned char)*at);
            if (opcode_is_well_formed(reader->string) && kinds->names[number].count < NAMES_LIMIT)
                strings_append(&kinds->names[number], reader->string);
        }
    }
}

void failure_kinds_clear(struct failure_kinds *kinds)
{
    for (size_t i = 0; i < FAILURE_KIND_NUMBERS; i++)
        strings_clear(&kinds->names[i]);
}

static const char *prefix_of(const char *family)
{
    for (size_t i = 0; i < ARRAY_LENGTH(prefixes); i++) {
        if (fnmatch(prefixes[i].families, family, 0) == 0)
            return prefixes[i].prefix;
    }
    return family;
}

const char *failure_kinds_name(const struct failure_kinds *kinds, const char *family,
                               unsigned number)
{
    const struct strings *names = &kinds->names[number];
    const char *prefix = prefix_of(family);
    size_t length = strlen(prefix);

    for (size_t i = 0; i < names->count; i++) {
        const char *name = names->items[i];

        if (strncasecmp(name, prefix, length) == 0 && name[length] == '_' && name[length + 1])
            return name + length + 1;
    }
    return number < COMMON_KINDS && names->count ? names->items[0] : NULL;
}
