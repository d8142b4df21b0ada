/* As much of a TARGET as bears on the agent. */
#ifndef AGENT_REACH_H
#define AGENT_REACH_H

#include <stdbool.h>
#include <sys/types.h>

struct reach {
    const char *command; /* COMMAND's first word, or NULL */
    const pid_t *pids;   /* those of -p, which must last */
    size_t pid_count;
    bool pids_alone; /* and not their descendants */
};

#endif
