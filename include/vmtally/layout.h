/* What one binary's slots and wants mean: its declaration, ready for use. */
#ifndef VMTALLY_LAYOUT_H
#define VMTALLY_LAYOUT_H

#include "declaration.h"

#define VMT_OPCODES_LIMIT 256

#define VMT_LIST_OF(type)                                                                          \
    struct {                                                                                       \
        const struct type *at;                                                                     \
        __u32 length;                                                                              \
    }

struct vmt_layout {
    const struct vmt_declaration *header;
    VMT_LIST_OF(vmt_declared_want) wants;
    VMT_LIST_OF(vmt_declared_group) groups;
    VMT_LIST_OF(vmt_declared_counter) counters;
    VMT_LIST_OF(vmt_declared_term) terms;
    VMT_LIST_OF(vmt_declared_opcode) opcodes;
    VMT_LIST_OF(vmt_declared_family) families;
    VMT_LIST_OF(vmt_declared_name) failure_kinds;
    VMT_LIST_OF(vmt_declared_name) miss_reasons;
};

/* This build's: the catalogue, and the opcodes of the CPython that it was built with. */
extern const struct vmt_layout vmt_builtin_layout;

/* The number of the want with this name, or VMT_NO_WANT. */
unsigned vmt_layout_want(const struct vmt_layout *layout, const char *name);

/* The same wants in another layout's numbers, less those that it lacks. */
struct vmt_wants vmt_wants_translate(const struct vmt_layout *from, struct vmt_wants wants,
                                     const struct vmt_layout *to);

/* The wants that have this enum vmt_want_flag. */
struct vmt_wants vmt_layout_wants(const struct vmt_layout *layout, __u32 flag);

static inline const char *vmt_family_name(const struct vmt_layout *layout,
                                          const struct vmt_declared_family *family)
{
    return layout->opcodes.at[family->opcode].name;
}

/* NULL if the opcode has none. */
static inline const struct vmt_declared_family *vmt_family_of(const struct vmt_layout *layout,
                                                              unsigned opcode)
{
    if (opcode >= layout->opcodes.length || !layout->opcodes.at[opcode].name[0] ||
        layout->opcodes.at[opcode].family == VMT_NO_FAMILY)
        return 0;
    return &layout->families.at[layout->opcodes.at[opcode].family];
}

static inline const char *vmt_failure_kind_name(const struct vmt_layout *layout,
                                                const struct vmt_declared_family *family,
                                                unsigned kind)
{
    return layout->failure_kinds.at[family->failure_kinds.first_name + kind].name;
}

#endif
