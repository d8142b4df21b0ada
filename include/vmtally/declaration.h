/* What a binary says about its block, in an ELF section: enough for any later collector to name
 * its counts and to ask for them.
 *
 * It is a header and then lists. Released interpreters carry this, so no field may move. Add a
 * field at the end of the header or of an entry, or a new list: readers accept longer ones, take
 * missing fields as 0, and skip lists that they do not know. */
#ifndef VMTALLY_DECLARATION_H
#define VMTALLY_DECLARATION_H

#include "block.h"

/* Every release uses this name, so each can refuse another's layout by its version. */
#define VMT_DECLARATION_SECTION ".vmtally.schema"

#define VMT_NO_FAMILY 0xff
#define VMT_NO_WANT 0xffff
#define VMT_NO_SLOT 0xffffffff

struct vmt_declaration {
    __u64 magic;     /* VMT_BLOCK_MAGIC */
    __u32 version;   /* VMT_LAYOUT_VERSION */
    __u32 size;      /* of this header, a multiple of 8 */
    char python[20]; /* empty if it depends on the process */
    __u32 slots;     /* of a tally */

    /* These matter only if there are opcodes. */
    __u32 first_miss;       /* slot: each opcode's misses, by its number */
    __u32 inlined_py_calls; /* slots that each opcode's executions add to, or VMT_NO_SLOT */
    __u32 frames_pushed;
    __u16 opcodes_want;
    __u16 spec_want;
};

enum vmt_list_kind {
    VMT_LIST_WANTS = 1,
    VMT_LIST_GROUPS,
    VMT_LIST_COUNTERS,
    VMT_LIST_TERMS,
    VMT_LIST_OPCODES,
    VMT_LIST_FAMILIES,
    VMT_LIST_FAILURE_KINDS,
    VMT_LIST_MISS_REASONS,
    VMT_LIST_END,
};

/* The entries follow. */
struct vmt_list {
    __u32 kind;
    __u32 length;
    __u32 entry_size; /* a multiple of 8 */
    __u32 padding;
};

enum vmt_want_flag { VMT_WANT_IS_SERVED = 1, VMT_WANT_IS_EVENT = 2 };

/* Its position is its number. Its selector is the probe want_<name>. */
struct vmt_declared_want {
    char name[36];
    __u32 flags;
};

enum vmt_group_flag {
    VMT_GROUP_HAS_PLACE = 1, /* its counters can have sites */
    VMT_GROUP_SHOWS_ZERO = 2,
};

/* A run of slots, which are the counters <prefix>.<name>. */
struct vmt_declared_group {
    char prefix[24];
    char pystats[24]; /* what their keys in a pystats dump start with */
    __u32 first_slot;
    __u32 first_counter; /* in the list of counters */
    __u32 length;
    __u16 want; /* VMT_NO_WANT if each counter has its own */
    __u16 flags;
};

struct vmt_declared_counter {
    char name[48];
    char pystats[48]; /* the rest of its key; empty if pystats lacks it */
    char probe[38];   /* the probe that fires once for each count, or empty */
    __u16 want;
};

/* The process increments as little as it can, so some slots are completed by the reader. */
struct vmt_declared_term {
    __u32 slot;
    __u32 from;   /* another slot, as the process left it */
    __s32 factor; /* 1 or -1 */
    __u32 padding;
};

/* Its position is its number. The pair table is as wide as this list is long. */
struct vmt_declared_opcode {
    char name[44]; /* empty if the number is unused */
    __u8 family;   /* its position, for generic and specialized forms; or VMT_NO_FAMILY */
    /* What each execution that does not miss adds to three other counters. */
    __u8 hits;
    __u8 inlined_py_calls;
    __u8 frames_pushed;
};

struct vmt_declared_family {
    __u8 opcode;   /* the generic form */
    __u8 adaptive; /* 0 for RESUME, which can miss but has no specializer */
    __u16 padding;
    __u32 success, failure, deopt, hit, entered; /* slots; see struct vmt_family_counts */
    struct vmt_declared_reasons {
        __u32 first_slot;
        __u16 first_name; /* in the list of failure kinds, or of miss reasons */
        __u16 length;
    } failure_kinds, miss_reasons;
};

struct vmt_declared_name {
    char name[56];
};

_Static_assert(sizeof(struct vmt_declaration) == 56, "declaration layout");
_Static_assert(sizeof(struct vmt_list) == 16, "list layout");
_Static_assert(sizeof(struct vmt_declared_want) == 40, "want layout");
_Static_assert(sizeof(struct vmt_declared_group) == 64, "group layout");
_Static_assert(sizeof(struct vmt_declared_counter) == 136, "counter layout");
_Static_assert(sizeof(struct vmt_declared_term) == 16, "term layout");
_Static_assert(sizeof(struct vmt_declared_opcode) == 48, "opcode layout");
_Static_assert(sizeof(struct vmt_declared_family) == 40, "family layout");

#endif
