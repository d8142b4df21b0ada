/* What can go missing from a result, and the warning that says so. */
#ifndef SOURCES_COUNTS_GAPS_H
#define SOURCES_COUNTS_GAPS_H

#include <sys/types.h>

#include "base/gap.h"
#include "count.h"
#include "layout/decode.h"

enum gap {
    GAP_UNFINISHED,
    GAP_NO_HANDOVER, /* the same without BPF */
    GAP_LOST_TOTALS,
    GAP_OUT_OF_MEMORY,
    GAP_DISTURBED,
    GAP_UNSEEN_TASKS,
    GAP_NO_BASELINE,
    GAP_MOVED_OUT,
    GAP_UNREADABLE,
    GAP_LOST_MARK,
    GAP_NOT_COUNTING,
    GAP_LATE,
    GAP_SUBINTERPRETERS,
    GAP_SECOND_PYTHON,
    GAP_CLEARED_EARLIER,
    GAP_OVERSTATED,
    GAP_LOST_ROWS, /* this and the later ones leave the totals exact */
    GAP_CUT_STACKS,
    GAP_POOLED_THREADS,
    GAP_COUNT,
};

/* However many processes have a gap, it makes one warning. */
struct affected {
    uint64_t processes;
    pid_t first;
    pid_t last;
};

/* All zeros is none. */
struct gaps {
    struct affected kinds[GAP_COUNT];
    struct affected lasting_kinds[GAP_COUNT]; /* those of them that are left uncounted */
    uint32_t events;                          /* that were on, for anyone */
    bool has_region;
    struct drops drops;
    struct problems others;  /* whole warnings */
    struct problems lasting; /* the first few of those that last */
    bool unlisted;           /* there were more, without room */
    bool lasting_unlisted;
};

void gaps_add(struct gaps *gaps, enum gap gap, pid_t pid);
void gaps_add_lasting(struct gaps *gaps, enum gap gap, pid_t pid);
void gaps_add_faults(struct gaps *gaps, const struct decode_faults *faults, pid_t pid);
void gaps_add_other(struct gaps *gaps, enum extent extent, enum problem_code code, const char *why);

/* The first keeps the lasting gaps. */
void gaps_next_interval(struct gaps *gaps);
void gaps_clear(struct gaps *gaps);

/* Puts the warnings into a result that was counted with this mask of wants. */
void gaps_report(const struct gaps *gaps, uint32_t wants, struct result *result);

#endif
