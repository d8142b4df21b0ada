#include "model/kind.h"

#include <fnmatch.h>
#include <stdio.h>
#include <string.h>

#include "base/array.h"
#include "base/text.h"

/* clang-format off */
#define AS_PATTERNED(ID, prefix, infix, role, place, unit, worse, ...) \
    {#prefix ".", infix, false, ROLE_##role, {place, UNIT_##unit, WORSE_##worse, -1}, __VA_ARGS__},
#define AS_PLAIN(ID, prefix, list, want, place, unit, worse, metric, title) \
    {#prefix ".", "", true, ROLE_WHOLE, {place, UNIT_##unit, WORSE_##worse, -1}, \
     metric, "kind", "", title},
#define AS_MEMBER(ID, glob, place, worse, probe) {glob, KIND_##ID, place, WORSE_##worse, probe},

static const struct group groups[KINDS] = {
    VMT_PATTERNED_GROUPS(AS_PATTERNED)
    VMT_SAMPLED_GROUPS(AS_PATTERNED)
    VMT_PLAIN_GROUPS(AS_PLAIN)
    {"", "", true, ROLE_WHOLE, {true, UNIT_COUNT, WORSE_NEVER, -1},
     "other", "name", "", "Other counters"},
};
/* clang-format on */

static const struct member {
    const char *glob;
    enum kind kind;
    bool has_place;
    enum worse worse;
    int probe;
} members[] = {VMT_GROUP_MEMBERS(AS_MEMBER)};

const struct group *kind_group(enum kind kind)
{
    return &groups[kind];
}

static bool fits(const struct group *group, const char *counter)
{
    if (group->prefix[0] != counter[0] || !text_starts_with(counter, group->prefix))
        return false;
    return text_starts_with(strchrnul(counter + strlen(group->prefix), '.'), group->infix);
}

enum kind kind_of(const char *counter)
{
    enum kind kind = 0;

    while (kind < KIND_OTHER && !fits(&groups[kind], counter))
        kind++;
    return kind;
}

void kind_split(const char *counter, struct name_parts *parts)
{
    parts->kind = kind_of(counter);

    const struct group *group = &groups[parts->kind];
    const char *subject = counter + strlen(group->prefix);
    const char *end = strchrnul(subject, group->infix[0]);

    parts->aspect = end + strlen(group->infix);
    snprintf(parts->subject, sizeof(parts->subject), "%.*s", (int)(end - subject), subject);
}

enum unit kind_unit(const char *counter)
{
    const struct group *group = &groups[kind_of(counter)];

    /* A breakdown is named after its cause, as in spec.TO_BOOL.failure_reason.bytes. */
    if (group->role == ROLE_BREAKDOWN)
        return group->traits.unit;
    if (text_ends_with(counter, "_ns") || text_ends_with(counter, ".ns"))
        return UNIT_NANOSECONDS;
    return text_ends_with(counter, "bytes") ? UNIT_BYTES : group->traits.unit;
}

const char *kind_unit_name(enum unit unit)
{
    static const char *const names[UNITS] = {"count", "bytes", "nanoseconds"};

    return names[unit];
}

struct traits kind_traits(const char *counter)
{
    struct name_parts parts;

    kind_split(counter, &parts);

    struct traits traits = groups[parts.kind].traits;
    const char *last = groups[parts.kind].infix[0] ? parts.aspect : parts.subject;
    for (const struct member *one = members; one < members + ARRAY_LENGTH(members); one++) {
        if (one->kind == parts.kind && fnmatch(one->glob, last, 0) == 0) {
            traits = (struct traits){one->has_place, .worse = one->worse, .probe = one->probe};
            break;
        }
    }
    traits.unit = kind_unit(counter);
    if (traits.unit == UNIT_NANOSECONDS)
        traits.worse = WORSE_NEVER;
    return traits;
}

bool kind_is_event(enum kind kind)
{
    return groups[kind].role == ROLE_EVENT;
}

bool kind_is_breakdown(enum kind kind)
{
    return groups[kind].role == ROLE_BREAKDOWN;
}

bool kind_is_about_an_opcode(enum kind kind)
{
    return kind == KIND_OPCODE || kind == KIND_SPEC || kind == KIND_PAIR ||
           kind == KIND_FORM_MISS || kind == KIND_FAILURE_REASON || kind == KIND_MISS_REASON;
}

unsigned kind_tier(const char *counter)
{
    enum unit unit = kind_unit(counter);

    if (strcmp(counter, KIND_WAIT_TIME) == 0 || strcmp(counter, KIND_TASK_WAIT_TIME) == 0)
        return UNITS + 1;
    if (strcmp(counter, KIND_WAIT_COUNT) == 0 || strcmp(counter, KIND_BLOCKED_TIME) == 0 ||
        (unit == UNIT_NANOSECONDS && kind_of(counter) == KIND_TIME &&
         strcmp(counter, KIND_CPU_TIME) != 0))
        return UNITS + 2;
    return unit == UNIT_COUNT ? kind_is_breakdown(kind_of(counter)) : unit + 1;
}
