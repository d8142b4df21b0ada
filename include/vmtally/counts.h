/* What this build increments. A slot is an index into struct vmt_counts, seen as an array.
 * Readers learn the slots from the declaration, so they may move from one build to the next. */
#ifndef VMTALLY_COUNTS_H
#define VMTALLY_COUNTS_H

#include <linux/types.h>

#include "catalogue.h"
#include "groups.h"

#define VMT_OPCODES 256
#define VMT_FAMILIES 16
#define VMT_FAILURE_KINDS 36
#define VMT_GENERATIONS 3

#define VMT_AS_FIELD(field, ...) __u64 field;
#define VMT_AS_GROUP_FIELD(ID, prefix, counters, ...)                                              \
    struct vmt_##prefix##_counts {                                                                 \
        counters(VMT_AS_FIELD)                                                                     \
    } prefix;

struct vmt_family_counts {
    __u64 success;
    __u64 failure;
    __u64 deopt;
    __u64 hit;     /* only hits that do not follow from executions and misses */
    __u64 entered; /* the generic form was reached from its instrumented form */
    __u64 failure_kinds[VMT_FAILURE_KINDS];
    __u64 miss_reasons[VMT_MISS_REASON_COUNT];
};

struct vmt_counts {
    __u64 probes[VMT_COUNTED_PROBES];
    VMT_PLAIN_GROUPS(VMT_AS_GROUP_FIELD)
    struct vmt_gc_counts {
        VMT_GC_COUNTERS(VMT_AS_FIELD)
        VMT_GC_BUCKETS(VMT_AS_FIELD)
    } gc[VMT_GENERATIONS];
    __u64 misses[VMT_OPCODES];
    struct vmt_family_counts families[VMT_FAMILIES];
};

#define VMT_SLOT(member) (__builtin_offsetof(struct vmt_counts, member) / sizeof(__u64))
#define VMT_GC_SLOT(generation, field)                                                             \
    (VMT_SLOT(gc[0].field) + (generation) * (VMT_SLOT(gc[1]) - VMT_SLOT(gc[0])))
#define VMT_SLOTS (sizeof(struct vmt_counts) / sizeof(__u64))

/* How many slots past the first of its buckets a length of time is counted. */
static inline unsigned vmt_bucket_of(__u64 ns)
{
#define VMT_AS_BOUND(field, bound) bound,
    static const __u64 bounds[] = {VMT_GC_BUCKETS(VMT_AS_BOUND)};
    unsigned bucket = 0;

    while (ns >= bounds[bucket] && bounds[bucket] != ~0ULL)
        bucket++;
    return bucket;
}

/* A pair's slot is VMT_SLOTS plus its index here. */
struct vmt_pair_counts {
    __u64 counts[VMT_OPCODES][VMT_OPCODES]; /* [previous][next] */
};

#endif
