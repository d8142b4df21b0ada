#include "model/opcodes.h"

#include <ctype.h>
#include <string.h>

#include <vmtally/catalogue.h>

#include "base/array.h"
#include "base/text.h"

static const struct vmt_layout *const layout = &vmt_builtin_layout;

bool opcode_is_well_formed(const char *name)
{
    size_t length = 0;

    while (isalnum((unsigned char)name[length]) || name[length] == '_')
        length++;
    return length > 0 && length < OPCODE_NAME_LIMIT && !name[length];
}

int opcodes_visit_counters(vmt_visitor *visit, void *context)
{
    return vmt_counters_list(layout, false, visit, context);
}

#define AS_COUNTER(field, key, text) {.name = "object." #field, .pystats = (key), .probe = -1},
static const struct vmt_counter references[] = {VMT_REFERENCE_COUNTERS(AS_COUNTER)};

int opcodes_visit_references(vmt_visitor *visit, void *context)
{
    int stop = 0;

    for (size_t i = 0; !stop && i < ARRAY_LENGTH(references); i++)
        stop = visit(&references[i], context);
    return stop;
}

static int is_named(const struct vmt_counter *counter, void *name)
{
    return strcmp(counter->name, name) == 0;
}

bool opcodes_is_reference_counter(const char *name)
{
    return opcodes_visit_references(is_named, (void *)name);
}

bool opcode_is_known(const char *name)
{
    for (size_t i = 0; i < layout->opcodes.length; i++) {
        const char *known = layout->opcodes.at[i].name;

        if (known[0] && known[0] == name[0] && strcmp(known, name) == 0)
            return true;
    }
    return false;
}

const char *opcodes_version(void)
{
    return layout->header->python;
}

bool opcodes_are_those_of(const char *version)
{
    const char *ours = opcodes_version();

    return strncmp(version, ours, strrchr(ours, '.') + 1 - ours) == 0;
}

const char *opcode_name(unsigned number)
{
    return number < layout->opcodes.length && layout->opcodes.at[number].name[0]
               ? layout->opcodes.at[number].name
               : NULL;
}

const char *opcode_adaptive_family(unsigned number)
{
    if (number >= layout->families.length || !layout->families.at[number].adaptive)
        return NULL;
    return opcode_name(layout->families.at[number].opcode);
}

static const struct vmt_declared_family *opcode_family(const char *name)
{
    for (size_t i = 0; i < layout->families.length; i++) {
        const struct vmt_declared_family *family = &layout->families.at[i];

        if (strcmp(vmt_family_name(layout, family), name) == 0)
            return family;
    }
    return NULL;
}

bool opcode_is_family(const char *name)
{
    return opcode_family(name) != NULL;
}

const char *opcode_failure_name(const char *family, unsigned number)
{
    const struct vmt_declared_family *known = opcode_family(family);

    return known && number < known->failure_kinds.length
               ? vmt_failure_kind_name(layout, known, number)
               : NULL;
}

int opcode_failure_number(const char *family, const char *kind)
{
    const struct vmt_declared_family *known = opcode_family(family);
    uint64_t number;

    for (int i = 0; known && i < known->failure_kinds.length; i++) {
        if (strcmp(vmt_failure_kind_name(layout, known, i), kind) == 0)
            return i;
    }
    if (!text_starts_with(kind, OPCODE_UNNAMED_FAILURE))
        return -1;

    const char *end = text_parse_count(kind + strlen(OPCODE_UNNAMED_FAILURE), &number);
    return end && !*end && number <= UINT8_MAX ? (int)number : -1;
}

#define AS_REASON(ID, name, cause, advice) {#name, cause, advice},
static const struct miss_reason reasons[] = {VMT_MISS_REASONS(AS_REASON)};

const struct miss_reason *miss_reason_named(const char *name)
{
    for (size_t i = 0; i < ARRAY_LENGTH(reasons); i++) {
        if (strcmp(reasons[i].name, name) == 0)
            return &reasons[i];
    }
    return NULL;
}
