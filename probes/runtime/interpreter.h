/* The runtime's state for an interpreter and a thread, which the host keeps and reads. Start from
 * zeros. */
#ifndef RUNTIME_INTERPRETER_H
#define RUNTIME_INTERPRETER_H

#include <stdint.h>

#include <vmtally/regions.h>
#include <vmtally/wants.h>

#define VMT_SEMAPHORES 104 /* a multiple of 8, so that a poll reads whole vectors */

#define VMT_ANCESTORS 8

/* The threads that a thread descends from, nearest first, if they had a region open. */
struct vmt_lineage {
    struct vmt_ancestor {
        uint64_t thread; /* 0 if the entry is unused */
        uint64_t child;  /* the one through which the thread descends from it */
    } ancestors[VMT_ANCESTORS];
};

/* What regions.c keeps for a thread. */
struct vmt_region_state {
    struct vmt_region *task;  /* the last one entered in the running task, open or not */
    struct vmt_region *timed; /* the one that has had the thread's CPU time since `since_ns` */
    struct vmt_region
        *leaving;    /* the one whose times are being counted, if it is not the innermost */
    const void *key; /* its PyThreadState, for a sampler */
    uint64_t since_ns;
    uint64_t nonce; /* of the block for which the clock was read */
    int clock;      /* the thread's own, which is another after a fork */
    bool is_shown;  /* under `key` */
};

struct vmt_interpreter {
    struct vmt_wants counting;               /* asked for and served */
    uint32_t watched;                        /* a mask of the events that are counted or probed */
    uint32_t probed;                         /* of those, the ones that fire a probe */
    bool asked;                              /* for anything, served or not; so the block is open */
    bool raised;                             /* `seen` is not all zero */
    bool in_stats_region;                    /* between sys._stats_on() and sys._stats_off() */
    struct vmt_region *regions;              /* those that are open, newest first */
    struct _object *task_variable;           /* a ContextVar; NULL until a task has had a region */
    struct vmt_task_variable shown_variable; /* that one, for a sampler */
    const void *key;                         /* under which that is shown: the PyInterpreterState */
    uint16_t seen[VMT_SEMAPHORES];
};

#endif
