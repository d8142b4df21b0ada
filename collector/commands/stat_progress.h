/* Signs of life during a long run, if stderr is a terminal. */
#ifndef COMMANDS_STAT_PROGRESS_H
#define COMMANDS_STAT_PROGRESS_H

#include "sources/session.h"

struct progress {
    uint64_t started;
    uint64_t due; /* when progress_update() next has something to say */
    bool shared;
    bool drawn;
};

/* If a COMMAND has `shared` the terminal, we keep to whole lines, and few of them. */
struct progress progress_start(bool wanted, bool shared);
void progress_update(struct progress *progress, const struct session *session);
void progress_end(const struct progress *progress);

#endif
