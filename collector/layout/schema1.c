#include "layout/schema1.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <vmtally/array.h>
#include <vmtally/declaration.h>
#include <vmtally/layout1.h>

#define SLOT(member) (offsetof(struct vmt1_counts, member) / sizeof(__u64))
#define LENGTH_OF(member) ARRAY_LENGTH(((struct vmt1_counts *)0)->member)

enum { ORIGIN = LENGTH_OF(events), RARE, OPCODES, SPEC, FRAMES, OBJECTS, GC };

static const char *const want_names[] = {VMT1_WANTS};
static const char *const reason_names[] = {VMT1_MISS_REASONS};
/* In the order of the slots, up to the end of the first generation. */
static const char *const counter_names[] = {
    VMT1_EVENTS,          "origin",         VMT1_RARE_EVENTS, VMT1_FRAME_COUNTERS,
    VMT1_OBJECT_COUNTERS, VMT1_GC_COUNTERS,
};

#define PROBED (VMT_GROUP_HAS_PLACE | VMT_GROUP_SHOWS_ZERO)
static const struct vmt_declared_group groups[] = {
    {"event", "", SLOT(events), SLOT(events), LENGTH_OF(events), VMT_NO_WANT, PROBED},
    {"exception", "", SLOT(exception_origin), SLOT(exception_origin), 1, ORIGIN, PROBED},
    {"rare", "", SLOT(rare), SLOT(rare), LENGTH_OF(rare), RARE, PROBED},
    {"frame", "", SLOT(frame), SLOT(frame), LENGTH_OF(frame), FRAMES, 0},
    {"object", "", SLOT(object), SLOT(object), LENGTH_OF(object), OBJECTS, 0},
    {"gc.0", "", SLOT(gc[0]), SLOT(gc), LENGTH_OF(gc[0]), GC, 0},
    {"gc.1", "", SLOT(gc[1]), SLOT(gc), LENGTH_OF(gc[1]), GC, 0},
    {"gc.2", "", SLOT(gc[2]), SLOT(gc), LENGTH_OF(gc[2]), GC, 0},
};

/* Positions in VMT1_FRAME_COUNTERS and VMT1_OBJECT_COUNTERS. */
enum { INLINED = 1, PUSHED, TOTAL = 4, VECTOR, GENERATOR, LEGACY, VECTORCALL, BUILD_CLASS };
enum { ALLOCATIONS = 2, SMALL, MEDIUM, BIG };

static const struct vmt_declared_term terms[] = {
    {SLOT(frame[TOTAL]), SLOT(frame[VECTOR]), 1, 0},
    {SLOT(frame[TOTAL]), SLOT(frame[GENERATOR]), 1, 0},
    {SLOT(frame[VECTORCALL]), SLOT(frame[VECTOR]), 1, 0},
    {SLOT(frame[VECTORCALL]), SLOT(frame[LEGACY]), -1, 0},
    {SLOT(frame[VECTORCALL]), SLOT(frame[BUILD_CLASS]), -1, 0},
    {SLOT(object[ALLOCATIONS]), SLOT(object[SMALL]), 1, 0},
    {SLOT(object[ALLOCATIONS]), SLOT(object[MEDIUM]), 1, 0},
    {SLOT(object[ALLOCATIONS]), SLOT(object[BIG]), 1, 0},
};

/* More than the lists that are not copied from the schema need. */
#define ROOM (sizeof(struct vmt1_schema) + (32U << 10))

/* Starts a list at `*end`, and returns its entries, which are zeroed. */
static void *add_list(char **end, enum vmt_list_kind kind, size_t length, size_t entry_size)
{
    struct vmt_list *list = (struct vmt_list *)*end;

    *list = (struct vmt_list){kind, (__u32)length, (__u32)entry_size, 0};
    *end += sizeof(*list) + length * entry_size;
    return list + 1;
}

#define SET_TEXT(field, text) snprintf(field, sizeof(field), "%s", text)

static void add_fixed_lists(char **end)
{
    struct vmt_declared_want *wants =
        add_list(end, VMT_LIST_WANTS, ARRAY_LENGTH(want_names), sizeof(*wants));
    struct vmt_declared_counter *counters =
        add_list(end, VMT_LIST_COUNTERS, ARRAY_LENGTH(counter_names), sizeof(*counters));
    struct vmt_declared_name *reasons =
        add_list(end, VMT_LIST_MISS_REASONS, ARRAY_LENGTH(reason_names), sizeof(*reasons));

    for (size_t i = 0; i < ARRAY_LENGTH(want_names); i++) {
        SET_TEXT(wants[i].name, want_names[i]);
        wants[i].flags = VMT_WANT_IS_SERVED | (i < ORIGIN ? VMT_WANT_IS_EVENT : 0);
    }
    for (size_t i = 0; i < ARRAY_LENGTH(counter_names); i++) {
        SET_TEXT(counters[i].name, counter_names[i]);
        if (i < SLOT(frame))
            SET_TEXT(counters[i].probe, i == ORIGIN ? want_names[i] : counter_names[i]);
        counters[i].want = i < ORIGIN ? (__u16)i : VMT_NO_WANT;
    }
    for (size_t i = 0; i < ARRAY_LENGTH(reason_names); i++)
        SET_TEXT(reasons[i].name, reason_names[i]);
    memcpy(add_list(end, VMT_LIST_GROUPS, ARRAY_LENGTH(groups), sizeof(*groups)), groups,
           sizeof(groups));
    memcpy(add_list(end, VMT_LIST_TERMS, ARRAY_LENGTH(terms), sizeof(*terms)), terms,
           sizeof(terms));
}

static struct vmt_declared_family declare_family(const struct vmt1_schema *schema, __u32 number)
{
    const struct vmt1_family *family = &schema->families[number];
    const char *name = schema->opcodes[family->opcode].name;
    bool has_reasons = !memcmp(name, "LOAD_ATTR", sizeof("LOAD_ATTR")) ||
                       !memcmp(name, "STORE_ATTR", sizeof("STORE_ATTR"));
    __u32 shift = number * sizeof(struct vmt1_family_counts) / sizeof(__u64);

#define OWN(member) (SLOT(families[0].member) + shift)
    return (struct vmt_declared_family){
        family->opcode,
        family->adaptive,
        0,
        OWN(success),
        OWN(failure),
        OWN(deopt),
        OWN(hit),
        OWN(entered),
        {OWN(failure_kinds), number * VMT1_FAILURE_KINDS, VMT1_FAILURE_KINDS},
        {OWN(miss_reasons), 0, has_reasons ? ARRAY_LENGTH(reason_names) : 0},
    };
}

static void add_opcode_lists(char **end, const struct vmt1_schema *schema)
{
    struct vmt_declared_family *families;
    struct vmt_declared_name *kinds;
    __u32 count = 0;

    _Static_assert(sizeof(struct vmt1_opcode) == sizeof(struct vmt_declared_opcode), "same shape");
    memcpy(add_list(end, VMT_LIST_OPCODES, VMT1_OPCODES, sizeof(*schema->opcodes)), schema->opcodes,
           sizeof(schema->opcodes));
    while (count < VMT1_FAMILIES && schema->families[count].opcode)
        count++;
    families = add_list(end, VMT_LIST_FAMILIES, count, sizeof(*families));
    kinds =
        add_list(end, VMT_LIST_FAILURE_KINDS, (size_t)count * VMT1_FAILURE_KINDS, sizeof(*kinds));
    for (__u32 i = 0; i < count; i++) {
        families[i] = declare_family(schema, i);
        memcpy(&kinds[(size_t)i * VMT1_FAILURE_KINDS], schema->families[i].failure_kinds,
               sizeof(schema->families[i].failure_kinds));
    }
}

int schema1_declare(const void *section, size_t *size, void **declaration)
{
    struct vmt1_schema schema;
    struct vmt_declaration *header;
    char *end;

    *declaration = NULL;
    if (*size != sizeof(schema))
        return -EBADMSG;
    memcpy(&schema, section, sizeof(schema));
    *declaration = header = calloc(1, ROOM);
    if (!header)
        return -ENOMEM;
    *header = (struct vmt_declaration){
        .magic = schema.magic,
        .version = VMT1_VERSION,
        .size = sizeof(*header),
        .slots = sizeof(struct vmt1_counts) / sizeof(__u64),
        .first_miss = SLOT(misses),
        .inlined_py_calls = SLOT(frame[INLINED]),
        .frames_pushed = SLOT(frame[PUSHED]),
        .opcodes_want = OPCODES,
        .spec_want = SPEC,
    };
    memcpy(header->python, schema.python, sizeof(header->python));
    end = (char *)(header + 1);
    add_fixed_lists(&end);
    add_opcode_lists(&end, &schema);
    *size = (size_t)(end - (char *)header);
    return 0;
}
