/* What keeps the agent out of a running process, in words, with the remedy. */
#ifndef AGENT_CHECK_H
#define AGENT_CHECK_H

#include "agent/identify.h"

#define AGENT_ERROR_SIZE (PATH_MAX + 512)

#define NO_TOOL_ID                                                                                 \
    "has no free sys.monitoring tool id, and so gives no events; have the program leave id 3 or "  \
    "4 free"

#define NO_AGENT                                                                                   \
    "needs vmtally's agent, which is not installed beside this program; run `make`, or reinstall " \
    "vmtally"

/* Whether the interpreter that had the agent has ended, and another runs without it. */
bool agent_has_restarted(pid_t pid, const struct python *python);

/* 0 if the process has the agent or, as far as reading can tell, can be given it. Otherwise
 * -ENOTSUP for a Python that cannot take it, -ESTALE for one that has restarted, -EMFILE, or an
 * error of remote_check(). Silent. */
int agent_check(pid_t pid, const struct python *python);

/* A sentence for such an error, or for one from delivering, loading or waking the agent. */
const char *agent_error_text(pid_t pid, const struct python *python, int error,
                             char words[AGENT_ERROR_SIZE]);

/* Reports that sentence, and returns `error`. */
int agent_report_error(pid_t pid, const struct python *python, int error);

#endif
