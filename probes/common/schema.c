/* Checks a schema that was read from someone else's file. */
#include "vmtally/counters.h"

#include <string.h>

#define WORD_CHARACTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_"

static bool made_of(const char *text, size_t size, const char *characters)
{
    return memchr(text, '\0', size) && text[strspn(text, characters)] == '\0';
}

static bool opcode_valid(const struct vmt_schema *schema, const struct vmt_schema_opcode *opcode)
{
    if (!made_of(opcode->name, sizeof(opcode->name), WORD_CHARACTERS))
        return false;
    if (!opcode->name[0] || opcode->family == VMT_NO_FAMILY)
        return true;
    return opcode->family < VMT_FAMILIES && schema->families[opcode->family].opcode;
}

static bool family_valid(const struct vmt_schema *schema, const struct vmt_schema_family *family)
{
    if (!family->opcode)
        return true;
    for (unsigned kind = 0; kind < VMT_FAILURE_KINDS; kind++) {
        const char *name = family->failure_kinds[kind];

        if (!name[0] || !made_of(name, sizeof(family->failure_kinds[kind]), WORD_CHARACTERS))
            return false;
    }
    return schema->opcodes[family->opcode].name[0] != '\0';
}

bool vmt_schema_valid(const struct vmt_schema *schema)
{
    if (schema->magic != VMT_BLOCK_MAGIC || schema->version != VMT_LAYOUT_VERSION ||
        !made_of(schema->python, sizeof(schema->python), WORD_CHARACTERS ".+"))
        return false;
    for (unsigned i = 0; i < VMT_OPCODES; i++) {
        if (!opcode_valid(schema, &schema->opcodes[i]))
            return false;
    }
    for (unsigned i = 0; i < VMT_FAMILIES; i++) {
        if (!family_valid(schema, &schema->families[i]))
            return false;
    }
    return true;
}
