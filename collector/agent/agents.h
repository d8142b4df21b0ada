/* The agent's part in running processes: it gets into a named one by a script; it is woken when
 * probes have come, and again when they have gone. */
#ifndef AGENT_AGENTS_H
#define AGENT_AGENTS_H

#include "agent/files.h"
#include "agent/identify.h"
#include "base/gap.h"
#include "elf/binary.h"

struct agents;

/* As much of a TARGET as bears on the agent. */
struct agent_targets {
    const char *command; /* COMMAND's first word, or NULL */
    const pid_t *pids;   /* those of -p, which must last */
    size_t pid_count;
    bool pids_alone; /* and not their descendants */
};

/* `gap` hears of whatever is left out. */
struct agents *agents_new(const struct agent_targets *targets, gap_visitor *gap, void *context);

/* Call it when the probes have gone. NULL is fine. */
void agents_finish(struct agents *agents);

/* For each file, before its probes are placed. */
void agents_note_binary(struct agents *agents, const struct binary *binary);

/* For when a target starts a Python that can take the agent. */
void agents_note_stock(struct agents *agents);

/* Call it often, after reading the events, and with `last` at the end of the run. */
void agents_update(struct agents *agents, bool last);

/* A failure of the rest is reported and returned if `strict`, and is otherwise only a gap. */

/* For a target that runs this binary, once its probes are placed. */
int agents_wake(struct agents *agents, const struct binary *binary, pid_t pid, bool strict);

/* For a target without probes. Returns 1 if it can be given the agent: then place the probes of
 * the library, close it, and call agents_load(), which returns 1 if the process has been asked. */
struct loading {
    pid_t pid;
    struct python python;
    struct delivery delivery;
};
int agents_prepare(struct agents *agents, pid_t pid, bool strict, struct loading *loading);
int agents_load(struct agents *agents, const struct loading *loading, bool strict);

/* How often a process has had to be woken or given the agent. */
size_t agents_asked(const struct agents *agents);

#endif
