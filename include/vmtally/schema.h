/* What a reader must know about one CPython version to name its counts. Each
 * probed interpreter carries its own, in an ELF section. */
#ifndef VMTALLY_SCHEMA_H
#define VMTALLY_SCHEMA_H

#include "block.h"

#define VMT_SCHEMA_SECTION ".vmtally.schema"
#define VMT_NO_FAMILY 0xff

struct vmt_schema_opcode {
    char name[44]; /* empty if the number is unused */
    __u8 family;   /* index into `families`, for generic and specialized forms */
    /* What each execution that does not miss adds to three other counters. */
    __u8 hits;
    __u8 inlined_py_calls;
    __u8 frames_pushed;
};

struct vmt_schema_family {
    __u8 opcode;   /* the generic form; 0 if the entry is unused */
    __u8 adaptive; /* 0 for RESUME, which can miss but has no specializer */
    __u8 padding[6];
    char failure_kinds[VMT_FAILURE_KINDS][56]; /* lower case, never empty */
};

struct vmt_schema {
    __u64 magic;   /* VMT_BLOCK_MAGIC */
    __u32 version; /* VMT_LAYOUT_VERSION */
    char python[20];
    struct vmt_schema_opcode opcodes[VMT_OPCODES];
    struct vmt_schema_family families[VMT_FAMILIES];
};

_Static_assert(sizeof(struct vmt_schema) == 44704, "schema layout");

/* The schema of the CPython that this program was built with. */
extern const struct vmt_schema vmt_builtin_schema;

#endif
