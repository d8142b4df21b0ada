#include "sample/place.h"

#include <errno.h>
#include <string.h>

#include <vmtally/sampled.h>
#include <vmtally/versions.h>

#include "base/array.h"

static bool locate(const struct place *place, uint32_t index, struct stack_frame *frame)
{
    if (!codes_locate(place->codes, &place->tick->frames[index], frame))
        return false;
    if (!index && place->tick->flags & TICK_IS_COMPILED)
        frame->line = 0;
    return true;
}

static int add_stack(const struct place *place, struct stacks *stacks, struct key *key)
{
    static const struct stack_frame cut = {.function = "[more frames]"};
    const struct stack *stack = NULL;
    int err = place->tick->flags & TICK_IS_CUT ? stacks_push(stacks, NULL, &cut, &stack) : 0;

    for (uint32_t i = place->tick->depth; !err && i--;) {
        struct stack_frame frame;

        err = locate(place, i, &frame) ? stacks_push(stacks, stack, &frame, &stack) : -ENOENT;
    }
    key->stack = err ? NULL : stack;
    return err;
}

static int add_frame(const struct place *place, struct key *key)
{
    struct stack_frame frame;

    if (!locate(place, 0, &frame))
        return -ENOENT;
    key_set_frame(key, &frame);
    return 0;
}

/* NULL if it cannot be told. */
static const char *name_opcode(const struct place *place)
{
    const struct sample_tick *tick = place->tick;
    int back = place->minor == 12 ? codes_units_back(place->codes, &tick->frames[0]) : 0;
    const char *name;

    if (back < 0 || tick->flags & TICK_IS_COMPILED)
        return NULL;
    name =
        vmt_version_find(place->minor)->opcode_names[tick->units[SAMPLE_UNITS - 1 - back] & 0xFF];
    return name[0] ? name : NULL;
}

static const char *name_detail(const struct place *place)
{
    if (place->tick->flags & TICK_IS_COUNTING)
        return VMT_SAMPLED_COUNTING;
    return place->tick->flags & TICK_IS_COMPILED ? VMT_SAMPLED_COMPILED : name_opcode(place);
}

int place_add_to_key(const struct place *place, unsigned by, struct stacks *stacks, struct key *key)
{
    int err = by & BY_STACK ? add_stack(place, stacks, key) : add_frame(place, key);

    if (err)
        return err;
    key->by |= by & BY_FINE;
    key->detail = by & BY_DETAIL ? name_detail(place) : NULL;
    return 0;
}

bool place_is_outside_gc(const struct place *place)
{
    /* A collection can begin in these, or in an instruction that they stand in for. */
    static const char *const collecting[] = {"CALL",     "RESUME",  "JUMP_BACKWARD",
                                             "EXECUTOR", "FORMAT_", "CONVERT_VALUE",
                                             "IMPORT_",  "_LINE",   "_INSTRUCTION"};
    const char *opcode = name_opcode(place);

    for (size_t i = 0; opcode && i < ARRAY_LENGTH(collecting); i++) {
        if (strstr(opcode, collecting[i]))
            return false;
    }
    return opcode != NULL;
}
