/* A process that is running at the attach switches on when it next polls, which a long call into C
 * or a slow loop puts off. Its CPU time until then tells that apart from being idle. */
#ifndef COUNT_LATENESS_H
#define COUNT_LATENESS_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#define LATENESS_LIMIT_MS 50

/* All zeros is a process that is on. The times are its CPU time, in nanoseconds. */
struct lateness {
    bool waiting;     /* for it to switch on */
    uint64_t started; /* when counting began */
    uint64_t judged;  /* at the last verdict */
    uint64_t latest;
};

/* These two read the clock of a process that we are waiting for. */
void lateness_start(struct lateness *lateness, pid_t pid);
void lateness_read(struct lateness *lateness, pid_t pid);

/* It has switched on, ended or called exec, at this time. */
void lateness_end(struct lateness *lateness, uint64_t cpu_ns);

/* Whether it is past the limit, and has worked uncounted since the last verdict. */
bool lateness_judge(struct lateness *lateness);

#endif
