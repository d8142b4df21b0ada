#include "model/other_python.h"

#include <fnmatch.h>

#include "base/array.h"
#include "model/kind.h"
#include "model/opcodes.h"

bool other_python_made(const struct result *result)
{
    for (size_t i = 0; i < result->interpreter_count; i++) {
        const char *version = result->interpreters[i].version;

        if (version[0] && !opcodes_are_those_of(version))
            return true;
    }
    for (size_t i = 0; i < result_counter_count(result); i++) {
        struct name_parts parts;

        kind_split(result_counter(result, i).name, &parts);
        if (kind_is_about_an_opcode(parts.kind) && !opcode_is_known(parts.subject))
            return true;
    }
    return false;
}

static bool fits(const char *glob, const char *name)
{
    return name && fnmatch(glob, name, FNM_CASEFOLD) == 0;
}

static bool names_an_opcode(const struct result *result, const char *glob)
{
    bool named = false;

    for (unsigned number = 0; !named && number < OPCODE_NUMBERS; number++)
        named = fits(glob, opcode_name(number));
    for (size_t i = 0; !named && i < result_counter_count(result); i++) {
        struct name_parts parts;

        kind_split(result_counter(result, i).name, &parts);
        named =
            kind_is_about_an_opcode(parts.kind) &&
            (fits(glob, parts.subject) || (parts.kind == KIND_PAIR && fits(glob, parts.aspect)));
    }
    return named;
}

static bool names_an_outcome(const char *glob)
{
    static const char *const outcomes[] = {"hit",   "miss",    "deferred",
                                           "deopt", "success", "failure"};
    bool named = false;

    for (size_t i = 0; i < ARRAY_LENGTH(outcomes); i++)
        named |= fits(glob, outcomes[i]);
    return named;
}

/* Which failure kinds a CPython has beyond those that occurred, no result says. */
bool other_python_could_name(const struct result *result, const char *term)
{
    struct name_parts parts;

    kind_split(term, &parts);
    if (!kind_is_about_an_opcode(parts.kind) || parts.kind == KIND_MISS_REASON ||
        !other_python_made(result) || !names_an_opcode(result, parts.subject))
        return false;
    if (parts.kind == KIND_PAIR)
        return names_an_opcode(result, parts.aspect);
    return parts.kind != KIND_SPEC || names_an_outcome(parts.aspect);
}
