#include "layout/validity.h"

#include <string.h>

#include <vmtally/counters.h>

#define WORD "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_"
#define PYSTATS_KEY WORD " ()[]"

#define SLOTS_LIMIT 32768
#define SHORT_LIST_LIMIT 254 /* groups, terms, families, and the reasons of one family */

#define IS_MADE_OF(field, characters) is_made_of(field, sizeof(field), characters)

static bool is_made_of(const char *text, size_t size, const char *characters)
{
    return memchr(text, '\0', size) && text[strspn(text, characters)] == '\0';
}

static bool fits(size_t first, size_t length, size_t room)
{
    return first + length <= room;
}

static bool is_want(const struct vmt_layout *layout, unsigned want)
{
    return want == VMT_NO_WANT || want < layout->wants.length;
}

static bool are_names(const struct vmt_declared_name *names, size_t length)
{
    for (size_t i = 0; i < length; i++) {
        if (!names[i].name[0] || !IS_MADE_OF(names[i].name, WORD))
            return false;
    }
    return true;
}

static bool groups_are_valid(const struct vmt_layout *layout)
{
    size_t members = 0;

    for (size_t i = 0; i < layout->groups.length; i++) {
        const struct vmt_declared_group *group = &layout->groups.at[i];

        members += group->length;
        if (!group->prefix[0] || !IS_MADE_OF(group->prefix, WORD ".") ||
            !IS_MADE_OF(group->pystats, PYSTATS_KEY) || !is_want(layout, group->want) ||
            !fits(group->first_slot, group->length, layout->header->slots) ||
            !fits(group->first_counter, group->length, layout->counters.length))
            return false;
    }
    for (size_t i = 0; i < layout->counters.length; i++) {
        const struct vmt_declared_counter *counter = &layout->counters.at[i];

        if (!counter->name[0] || !IS_MADE_OF(counter->name, WORD ".") ||
            !IS_MADE_OF(counter->pystats, PYSTATS_KEY) || !IS_MADE_OF(counter->probe, WORD) ||
            !is_want(layout, counter->want))
            return false;
    }
    for (size_t i = 0; i < layout->terms.length; i++) {
        if (layout->terms.at[i].from >= layout->header->slots)
            return false;
    }
    return members <= layout->header->slots;
}

static bool reasons_are_valid(const struct vmt_layout *layout, struct vmt_declared_reasons reasons,
                              size_t names)
{
    return reasons.length <= SHORT_LIST_LIMIT && fits(reasons.first_name, reasons.length, names) &&
           fits(reasons.first_slot, reasons.length, layout->header->slots);
}

static bool family_is_valid(const struct vmt_layout *layout,
                            const struct vmt_declared_family *family)
{
    const __u32 slots[] = {family->success, family->failure, family->deopt, family->hit,
                           family->entered};

    for (size_t i = 0; i < ARRAY_LENGTH(slots); i++) {
        if (slots[i] >= layout->header->slots)
            return false;
    }
    return family->opcode < layout->opcodes.length && vmt_family_name(layout, family)[0] &&
           reasons_are_valid(layout, family->failure_kinds, layout->failure_kinds.length) &&
           reasons_are_valid(layout, family->miss_reasons, layout->miss_reasons.length);
}

static bool opcodes_are_valid(const struct vmt_layout *layout)
{
    const struct vmt_declaration *header = layout->header;

    for (size_t i = 0; i < layout->opcodes.length; i++) {
        const struct vmt_declared_opcode *opcode = &layout->opcodes.at[i];

        if (!IS_MADE_OF(opcode->name, WORD) ||
            (opcode->name[0] && opcode->family != VMT_NO_FAMILY &&
             opcode->family >= layout->families.length))
            return false;
    }
    for (size_t i = 0; i < layout->families.length; i++) {
        if (!family_is_valid(layout, &layout->families.at[i]))
            return false;
    }
    return fits(header->first_miss, layout->opcodes.length, header->slots) &&
           is_want(layout, header->opcodes_want) && is_want(layout, header->spec_want) &&
           are_names(layout->failure_kinds.at, layout->failure_kinds.length) &&
           are_names(layout->miss_reasons.at, layout->miss_reasons.length);
}

bool layout_is_valid(const struct vmt_layout *layout)
{
    const struct vmt_declaration *header = layout->header;

    if (!IS_MADE_OF(header->python, WORD ".+") || header->slots > SLOTS_LIMIT ||
        layout->wants.length > VMT_WANTS_LIMIT || layout->opcodes.length > VMT_OPCODES_LIMIT ||
        layout->groups.length > SHORT_LIST_LIMIT || layout->terms.length > SHORT_LIST_LIMIT ||
        layout->families.length > SHORT_LIST_LIMIT)
        return false;
    for (size_t i = 0; i < layout->wants.length; i++) {
        if (!IS_MADE_OF(layout->wants.at[i].name, WORD))
            return false;
    }
    return groups_are_valid(layout) && opcodes_are_valid(layout);
}
