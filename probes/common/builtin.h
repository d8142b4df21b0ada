/* This build's declaration, as it lies in the ELF section. Most code reads it through
 * vmt_builtin_layout; hot paths save a load by looking here. */
#ifndef COMMON_BUILTIN_H
#define COMMON_BUILTIN_H

#include <vmtally/counts.h>
#include <vmtally/declaration.h>

#include "cpython_tables.h" /* each host's own; see probes/tools/generate_tables.py */

#define VMT_COUNT_ONE(...) +1 /* NOLINT(bugprone-macro-parentheses) */

#define VMT_DECLARED_LIST(type, name, length)                                                      \
    struct vmt_list name##_head;                                                                   \
    struct type name[length]

extern const struct vmt_builtin_declaration {
    struct vmt_declaration header;
    VMT_DECLARED_LIST(vmt_declared_want, wants, VMT_WANT_COUNT);
    VMT_DECLARED_LIST(vmt_declared_group, groups,
                      3 + VMT_GENERATIONS VMT_PLAIN_GROUPS(VMT_COUNT_ONE));
    VMT_DECLARED_LIST(vmt_declared_counter, counters, VMT_SLOT(gc[1]));
    VMT_DECLARED_LIST(vmt_declared_term, terms, 0 VMT_TERMS(VMT_COUNT_ONE));
    VMT_DECLARED_LIST(vmt_declared_opcode, opcodes, VMT_DECLARED_OPCODES);
    VMT_DECLARED_LIST(vmt_declared_family, families, VMT_DECLARED_FAMILIES);
    VMT_DECLARED_LIST(vmt_declared_name, failure_kinds, VMT_DECLARED_FAMILIES *VMT_FAILURE_KINDS);
    VMT_DECLARED_LIST(vmt_declared_name, miss_reasons, VMT_MISS_REASON_COUNT);
} vmt_builtin_declaration __attribute__((visibility("hidden")));

#endif
