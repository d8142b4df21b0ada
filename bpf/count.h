/* What count.bpf.c and the collector share. */
#ifndef COUNT_H
#define COUNT_H

#include <vmtally/block.h>
#include <vmtally/catalogue.h>

#define WATCHES_LIMIT 8192
#define NOTICES_BYTES (2U << 20)
#define SNAPSHOT_PAGE VMT_PAGE

/* A uprobe's cookie: the file's number, which is never 0, and the probe's role. */
#define COOKIE(binary, role) ((__u64)(binary) << 32 | (role))
#define COOKIE_BINARY(cookie) ((__u32)((cookie) >> 32))
#define COOKIE_ROLE(cookie) ((__u32)(cookie))

/* A role below VMT_COUNTED_PROBES is the enum vmt_probe whose hits are counted. */
enum cookie_role { ROLE_SELECTOR = VMT_COUNTED_PROBES, ROLE_FLUSH };

enum ending {
    ENDING_NONE,
    ENDING_FLUSHED,  /* the VM has said that it counts no more, and may have freed the block */
    ENDING_CAUGHT,   /* the kernel is about to take the process's memory away */
    ENDING_OUTLIVED, /* flushed, and copied once more because other threads were left */
};

/* One target process that has run a probed interpreter, by PID. */
struct watch {
    __u32 pid;         /* 0 once a thread has taken on reporting the end */
    __u32 binary;      /* the file that announced the block */
    __u64 address;     /* of the block */
    __u64 nonce;       /* of the block; 0 if there is none */
    __u64 cgroup;      /* when the process last announced itself */
    __u32 requests;    /* for a snapshot, that the copying thread has yet to answer */
    __u32 ending;      /* enum ending */
    __u32 whole;       /* 1 if the last snapshot has every page */
    __u32 hits_binary; /* the file whose hits are counted */
    /* A snapshot's progress, so that one which stops early can be taken up by the next. */
    __u32 segment;
    __u32 page;
    __u32 pages_left;
    __u32 moved_out;                /* 1 if it has ever been moved out of the filter's cgroup */
    __u64 cpu_ns;                   /* the process's, at its last announcement, exec or exit */
    __u64 hits[VMT_COUNTED_PROBES]; /* the per-event lane; never reset */
};

static inline int watch_is_final(const struct watch *watch)
{
    return watch->ending != ENDING_NONE && watch->whole;
}

/* The nonce comes from the target, so the PID keeps one process out of another's pages. */
struct page_key {
    __u64 nonce;
    __u32 pid;
    __u32 number;
};

struct page_bytes {
    char bytes[SNAPSHOT_PAGE];
};

enum notice_kind {
    NOTICE_ANNOUNCED, /* the process has told us of its block, or that it has none */
    NOTICE_RETIRED,   /* the block's pages will not change again, and are the collector's */
    NOTICE_EXECUTED,  /* a process without a block has gone on to another program */
    NOTICE_ENDED,     /* as RETIRED, and the process is gone */
};

struct notice {
    __u32 kind;
    __u32 pid;
    /* Only with ANNOUNCED. */
    __u32 ancestor;         /* the nearest one that is watched, or 0 */
    __u32 old;              /* 1 if the block may hold counts from before we watched it */
    struct vmt_wants asked; /* as the VM has seen it */
    struct watch watch;
};

/* A process, which a PID alone would not tell from a later one. */
struct process_key {
    __u64 started_ns;
    __u64 pid;
};

struct drops {
    __u64 watches; /* probe hits in processes for which there was no room */
    __u64 notices;
    __u64 pages;
    __u64 runs; /* of a program that was running on that CPU already; the kernel counts these */
};

_Static_assert(sizeof(struct watch) == 72 + 8 * VMT_COUNTED_PROBES, "watch layout");
_Static_assert(sizeof(struct notice) == 48 + sizeof(struct watch), "notice layout");
_Static_assert(sizeof(struct page_key) == 16, "page key layout");

#endif
