/* The agent's part in running processes: it gets into a named one by a script; it is woken when
 * probes have come, and again when they have gone. */
#ifndef AGENT_AGENTS_H
#define AGENT_AGENTS_H

#include "agent/files.h"
#include "agent/reach.h"
#include "agent/survey.h"
#include "base/gap.h"
#include "elf/binary.h"

struct agents;

/* `gap` hears of whatever is left out. */
struct agents *agents_new(const struct reach *reach, gap_visitor *gap, void *context);

/* Call it when the probes have gone. NULL is fine. */
void agents_finish(struct agents *agents);

/* For each file, before its probes are placed. */
void agents_note_binary(struct agents *agents, const struct binary *binary);

/* For when a target starts a Python that can take the agent. */
void agents_note_stock(struct agents *agents);

/* Call it often, after reading the news, and with `last` at the end of the run. */
void agents_update(struct agents *agents, bool last);

/* A failure of the rest is reported and returned if `strict`, and is otherwise only a gap. */

/* For a target that runs this binary, once its probes are placed. */
int agents_wake(struct agents *agents, const struct binary *binary, pid_t pid, bool strict);

/* For a target without probes. Returns 1 if it can be given the agent: then place the probes of
 * the library, close it, and call agents_load(), which returns 1 if the process has been asked. */
struct loading {
    pid_t pid;
    struct survey survey;
    struct delivery delivery;
};
int agents_prepare(struct agents *agents, pid_t pid, bool strict, struct loading *loading);
int agents_load(struct agents *agents, const struct loading *loading, bool strict);

/* How often a process has had to be woken or given the agent. */
size_t agents_asked(const struct agents *agents);

#endif
