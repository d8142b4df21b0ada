/* A process that is running at the attach switches on when it next polls, which a long call into C
 * or a slow loop puts off. Counting begins once no process is behind, or after a timeout.
 *
 * A patched VM is behind while it holds a GIL and has not seen our probes. Any other is behind
 * while it is busy and has not switched on. One that was not behind should switch on as it wakes,
 * and its CPU time until then shows if it has failed to. */
#ifndef SOURCES_COUNTS_DELAY_H
#define SOURCES_COUNTS_DELAY_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include <vmtally/protocol.h>

#include "elf/binary.h"
#include "sources/counts/plan.h"

#define DELAY_TIMEOUT_MS 1000
#define DELAY_LIMIT_MS 50 /* of CPU time, which loading the agent takes too */

/* All zeros is a process that is on. The times are its CPU time, in nanoseconds. */
struct delay {
    bool waiting;     /* for it to switch on */
    bool has_ended;   /* which we may hear of before we expect it */
    bool behind;      /* when we last looked */
    uint64_t started; /* when counting began */
    uint64_t judged;  /* at the last verdict */
    uint64_t latest;
    struct vmt_interpreter_list interpreters; /* all zeros unless it is a patched VM */
};

/* For a process that was running before the request's probes were placed, and whose block says
 * `asked`. It may be on already for another collector, and then it announces nothing. */
void delay_expect(struct delay *delay, pid_t pid, const struct binary *binary, uint64_t anchor,
                  const struct request *request, struct vmt_wants asked);

/* Returns whether it is still behind. */
bool delay_look(struct delay *delay, pid_t pid);

/* These two read the clock of a process that we are waiting for. */
void delay_start(struct delay *delay, pid_t pid);
void delay_read(struct delay *delay, pid_t pid);

/* It has switched on, ended or called exec, at this time. */
void delay_end(struct delay *delay, uint64_t cpu_ns);

/* Whether it may have worked uncounted since the last verdict. */
bool delay_judge(struct delay *delay);

#endif
