/* Keeps track of the binaries that have probes: has the hooks attach each once, lets go of those
 * that are not needed, and reports what was missed. */
#ifndef TARGET_PLACER_H
#define TARGET_PLACER_H

#include "agent/agents.h"
#include "base/message.h"
#include "target/binaries.h"
#include "target/hooks.h"

struct placement {
    bool named; /* by the options */
    /* By named process, while each has links of its own. Otherwise only the first is used. */
    bool attached[TARGET_PIDS_LIMIT];
};

/* Its owner sets the first six. */
struct placer {
    const struct target_options *options;
    struct binaries *binaries;
    struct agents *agents;
    struct target_hooks hooks;
    bool per_process; /* links name a PID */
    bool started;     /* from now on, a file that is attached is late */

    unsigned swept;   /* the number that the sweep has come to */
    unsigned evicted; /* and the search for room */
    struct placement placements[BINARIES_LIMIT + 1];
};

PRINTF_LIKE(4, 5)
void placer_report_gap(struct placer *placer, enum extent extent, enum problem_code code,
                       const char *format, ...);

/* For the sake of `pid`, or of nobody yet if it is 0. Returns 1 if the file was attached now,
 * 0 if it had been, or an error that ends the run. */
int placer_attach(struct placer *placer, const struct binary *binary, pid_t pid);

/* A link for one process ends with its first thread. These say what has become of that. */
void placer_thread_exited(struct placer *placer, pid_t pid);
void placer_thread_replaced(struct placer *placer, pid_t pid);

void placer_let_go(struct placer *placer, const struct binary *binary);

/* Lets go of the files that have not been used since the last sweep. Closing links is slow, so
 * it returns false after each, and goes on at the next call. */
bool placer_sweep(struct placer *placer);

/* Whether it has freed a binary, so that there is room for another. */
bool placer_make_room(struct placer *placer);

#endif
