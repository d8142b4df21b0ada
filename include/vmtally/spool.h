/* The spool: how the processes of a COMMAND hand their blocks to a collector that has no BPF.
 *
 * It is a small private file that the collector and every process map. A process maps it as its
 * binary is loaded, and a fork inherits that, so nothing that the program does later to its
 * descriptors, user, folders or system calls can cut it off. Each flush then posts pages of the
 * block, one to a slot, and a notice after them. The collector empties the slots at once.
 *
 * A process leaves alone a spool of another version. */
#ifndef VMTALLY_SPOOL_H
#define VMTALLY_SPOOL_H

#include "declaration.h"

#define VMT_SPOOL_VERSION 1

/* Its address is the soft limit of one of two resources that Linux does not enforce. Unlike a
 * variable, that survives a scrubbed environment and adds nothing to what `import os` counts. */
#define VMT_SPOOL_RESOURCES {RLIMIT_RSS, RLIMIT_LOCKS}
#define VMT_SPOOL_TAG 0x766d73ULL
#define VMT_SPOOL_ADDRESS(number) (VMT_SPOOL_TAG << 40 | (__u64)(number) << 24 >> 24)
#define VMT_IS_SPOOL_ADDRESS(limit) ((__u64)(limit) >> 40 == VMT_SPOOL_TAG)

/* The file's folder follows from the address's remainder. */
#define VMT_SPOOL_FOLDERS {"/dev/shm", "/tmp", "/var/tmp"}
#define VMT_SPOOL_PREFIX "vmtally-spool-"
#define VMT_SPOOL_PATH "%s/" VMT_SPOOL_PREFIX "%llx" /* of the folder and the address */
#define VMT_SPOOL_PATH_SIZE 64

#define VMT_SPOOL_SLOTS 512
#define VMT_SPOOL_NOTICE 0xffffffff /* in place of a page's number */

/* A process in another PID namespace goes by a number from here on, which no PID reaches. */
#define VMT_SPOOL_FIRST_ALIAS (1U << 22)

enum vmt_slot_state { VMT_SLOT_FREE, VMT_SLOT_FILLING, VMT_SLOT_POSTED };

struct vmt_spool_slot {
    __u32 state;
    __u32 pid;
    __u64 order;  /* from `posted`, taken just before the slot is posted */
    __u64 nonce;  /* of the block */
    __u32 serial; /* of the flush, from 0 for each block */
    __u32 page;   /* numbered as BPF does. Blank pages are not posted. */
};

/* Ends a flush. */
struct vmt_spool_notice {
    __u32 why;    /* enum vmt_flush */
    __u32 pages;  /* that this flush has posted */
    __u32 whole;  /* 1 if those are all of the block, as it was at one time */
    __u32 parent; /* a PID or an alias; 0 if unknown */
    __u64 address;
    struct vmt_wants asked;
    /* The binary, whose declaration says what the block means. */
    __u64 inode;
    __s64 modified;
    char path[VMT_PAGE - 72];
};

struct vmt_spool {
    /* The collector writes these before any process starts. */
    __u64 magic;                                     /* VMT_BLOCK_MAGIC */
    __u32 version;                                   /* VMT_SPOOL_VERSION */
    __u32 parts;                                     /* to be posted, as bits by enum vmt_part */
    __u64 pid_namespace;                             /* the inode of the collector's */
    struct vmt_declared_want wants[VMT_WANTS_LIMIT]; /* by name, until an empty one */

    __u32 collector; /* a robust futex: it has FUTEX_OWNER_DIED once nobody is reading */
    __u32 wakeups;   /* a futex that processes change when they have posted */
    __u32 progress;  /* a futex that the collector changes when it has freed slots; never 0 */
    __u32 stalled;   /* the `progress` at which a process gave up waiting, so that no other does */
    __u32 lost;      /* how often a process has failed to post what a result needs */
    __u32 nested;    /* how many collectors have taken a part of the tree for themselves */
    __u32 aliases;   /* that have been given out */
    __u32 padding;
    __u64 posted;
    struct vmt_spool_slot slots[VMT_SPOOL_SLOTS];
    _Alignas(VMT_PAGE) char pages[VMT_SPOOL_SLOTS][VMT_PAGE];
};

_Static_assert(sizeof(struct vmt_spool_slot) == 32, "slot layout");
_Static_assert(sizeof(struct vmt_spool_notice) == VMT_PAGE, "notice layout");
_Static_assert(sizeof(struct vmt_spool) == (7 + VMT_SPOOL_SLOTS) * VMT_PAGE, "spool layout");

#endif
