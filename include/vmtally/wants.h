/* A want is one thing that a process can be asked to do, such as counting an event or keeping
 * rows by line. Each binary numbers its own wants and declares their names, so a set of wants
 * means something only together with a layout. This build's are in the catalogue. */
#ifndef VMTALLY_WANTS_H
#define VMTALLY_WANTS_H

#include <linux/types.h>
#include <stdbool.h>

#define VMT_WANTS_LIMIT 256
#define VMT_WANT_WORDS (VMT_WANTS_LIMIT / 64)

struct vmt_wants {
    __u64 words[VMT_WANT_WORDS];
};

/* The set that a mask of the first wants, such as VMT_WANTS_VM, stands for. */
#define VMT_WANTS_OF(mask) ((struct vmt_wants){{(mask)}})
#define VMT_EVERY_WANT ((struct vmt_wants){{~0ULL, ~0ULL, ~0ULL, ~0ULL}})

/* The first wants as such a mask. They include the events, so hot paths need no more. */
static inline __u32 vmt_wants_mask(const struct vmt_wants *wants)
{
    return (__u32)wants->words[0];
}

static inline bool vmt_wants_has(const struct vmt_wants *wants, unsigned want)
{
    return want < VMT_WANTS_LIMIT && wants->words[want / 64] >> want % 64 & 1;
}

static inline void vmt_wants_add(struct vmt_wants *wants, unsigned want)
{
    if (want < VMT_WANTS_LIMIT)
        wants->words[want / 64] |= 1ULL << want % 64;
}

static inline struct vmt_wants vmt_wants_union(struct vmt_wants a, struct vmt_wants b)
{
    for (int i = 0; i < VMT_WANT_WORDS; i++)
        a.words[i] |= b.words[i];
    return a;
}

static inline struct vmt_wants vmt_wants_common(struct vmt_wants a, struct vmt_wants b)
{
    for (int i = 0; i < VMT_WANT_WORDS; i++)
        a.words[i] &= b.words[i];
    return a;
}

static inline struct vmt_wants vmt_wants_without(struct vmt_wants a, struct vmt_wants b)
{
    for (int i = 0; i < VMT_WANT_WORDS; i++)
        a.words[i] &= ~b.words[i];
    return a;
}

static inline bool vmt_wants_any(struct vmt_wants wants)
{
    __u64 any = 0;

    for (int i = 0; i < VMT_WANT_WORDS; i++)
        any |= wants.words[i];
    return any;
}

#endif
