/* Spells the catalogue out as a declaration. */
#include "builtin.h"

#include <vmtally/array.h>
#include <vmtally/layout.h>

_Static_assert(VMT_DECLARED_FAMILIES <= VMT_FAMILIES, "raise VMT_FAMILIES");

/* A host that lacks one counter of a group gives it a want that the host does not serve. */
#ifndef VMT_ALSO_NEEDS
#define VMT_ALSO_NEEDS(name) VMT_NO_WANT
#endif

/* clang-format off */

#define WANT_FLAGS(want) \
    ((VMT_SERVES(want) ? VMT_WANT_IS_SERVED : 0) | \
     ((int)(want) < VMT_WANT_BIT_EXCEPTION_ORIGIN ? VMT_WANT_IS_EVENT : 0))
#define AS_WANT(ID, name, text) {#name, WANT_FLAGS(VMT_WANT_BIT_##ID)},

#define LENGTH_OF(member) (sizeof(((struct vmt_counts *)0)->member) / sizeof(__u64))

/* The list of counters is in the order of the slots, and ends after the first generation. */
#define PROBED_GROUP(prefix, first, end, want) \
    {prefix, "", first, first, (end) - (first), want, VMT_GROUP_HAS_PLACE | VMT_GROUP_SHOWS_ZERO}
#define AS_GROUP(ID, prefix, counters, WANT, has_place, ...) \
    {#prefix, "", VMT_SLOT(prefix), VMT_SLOT(prefix), LENGTH_OF(prefix), VMT_WANT_BIT_##WANT, \
     (has_place) ? VMT_GROUP_HAS_PLACE : 0},
#define GC_GROUP(n) \
    {"gc." #n, "GC[" #n "] ", VMT_SLOT(gc[n]), VMT_SLOT(gc), LENGTH_OF(gc[n]), VMT_WANT_BIT_GC, \
     VMT_GROUP_HAS_PLACE}

#define AS_EVENT(ID, name, text) {#name, "", #name, VMT_WANT_BIT_##ID},
#define AS_ORIGIN(ID, name, text) {"origin", "", #name, VMT_WANT_BIT_##ID},
#define AS_RARE(ID, name, text) {#name, "Rare event (" #name ")", #name, VMT_ALSO_NEEDS(#name)},
#define AS_COUNTER(field, pystats, text) {#field, pystats, "", VMT_ALSO_NEEDS(#field)},
#define AS_BUCKET(field, bound) {#field, "", "", VMT_NO_WANT},
#define AS_COUNTERS(ID, prefix, counters, ...) counters(AS_COUNTER)

#define AS_TERM(slot, factor, from) {VMT_SLOT(slot), VMT_SLOT(from), factor, 0},

#define FAMILY_SLOT(n, member) VMT_SLOT(families[n].member)
#define AS_FAMILY(n, opcode, adaptive, has_miss_reasons) \
    {opcode, adaptive, 0, FAMILY_SLOT(n, success), FAMILY_SLOT(n, failure), FAMILY_SLOT(n, deopt), \
     FAMILY_SLOT(n, hit), FAMILY_SLOT(n, entered), \
     {FAMILY_SLOT(n, failure_kinds), (n) * VMT_FAILURE_KINDS, VMT_FAILURE_KINDS}, \
     {FAMILY_SLOT(n, miss_reasons), 0, (has_miss_reasons) ? VMT_MISS_REASON_COUNT : 0}},
#define AS_NAME(ID, name, ...) {#name},

#define LIST(KIND, name) \
    .name##_head = {VMT_LIST_##KIND, ARRAY_LENGTH(vmt_builtin_declaration.name), \
                    sizeof(vmt_builtin_declaration.name[0]), 0}, \
    .name

__attribute__((used, aligned(8), section(VMT_DECLARATION_SECTION)))
const struct vmt_builtin_declaration vmt_builtin_declaration = {
    .header = {
        .magic = VMT_BLOCK_MAGIC,
        .version = VMT_LAYOUT_VERSION,
        .size = sizeof(struct vmt_declaration),
        .python = VMT_PYTHON_VERSION,
        .slots = VMT_SLOTS,
        .first_miss = VMT_SLOT(misses),
        .inlined_py_calls = VMT_SLOT(frame.inlined_py_calls),
        .frames_pushed = VMT_SLOT(frame.frames_pushed),
        .opcodes_want = VMT_WANT_BIT_OPCODES,
        .spec_want = VMT_WANT_BIT_SPEC,
    },
    LIST(WANTS, wants) = {VMT_WANTS(AS_WANT)},
    LIST(GROUPS, groups) = {
        PROBED_GROUP("event", 0, VMT_PROBE_EXCEPTION_ORIGIN, VMT_NO_WANT),
        PROBED_GROUP("exception", VMT_PROBE_EXCEPTION_ORIGIN, VMT_PROBE_EXCEPTION_ORIGIN + 1,
                     VMT_NO_WANT),
        PROBED_GROUP("rare", VMT_PROBE_EXCEPTION_ORIGIN + 1, VMT_COUNTED_PROBES, VMT_WANT_BIT_RARE),
        VMT_PLAIN_GROUPS(AS_GROUP)
        GC_GROUP(0), GC_GROUP(1), GC_GROUP(2),
    },
    LIST(COUNTERS, counters) = {
        VMT_EVENTS(AS_EVENT) VMT_ORIGIN(AS_ORIGIN) VMT_RARE_EVENTS(AS_RARE)
        VMT_PLAIN_GROUPS(AS_COUNTERS)
        VMT_GC_COUNTERS(AS_COUNTER) VMT_GC_BUCKETS(AS_BUCKET)
    },
    LIST(TERMS, terms) = {VMT_TERMS(AS_TERM)},
    LIST(OPCODES, opcodes) = {VMT_OPCODE_ROWS},
    LIST(FAMILIES, families) = {VMT_FAMILY_ROWS(AS_FAMILY)},
    LIST(FAILURE_KINDS, failure_kinds) = {VMT_FAILURE_KIND_ROWS},
    LIST(MISS_REASONS, miss_reasons) = {VMT_MISS_REASONS(AS_NAME)},
};

#define VIEW(name) .name = {vmt_builtin_declaration.name, ARRAY_LENGTH(vmt_builtin_declaration.name)}

const struct vmt_layout vmt_builtin_layout = {
    .header = &vmt_builtin_declaration.header,
    VIEW(wants), VIEW(groups), VIEW(counters), VIEW(terms),
    VIEW(opcodes), VIEW(families), VIEW(failure_kinds), VIEW(miss_reasons),
};

/* clang-format on */
