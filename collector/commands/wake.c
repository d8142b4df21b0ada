/* vmtally wake: has a stock interpreter load the agent, or look at its probes again. */
#include <errno.h>
#include <unistd.h>

#include "agent/check.h"
#include "agent/files.h"
#include "agent/remote.h"
#include "agent/wakeup.h"
#include "cli/options.h"
#include "commands/commands.h"
#include "target/binaries.h"

#define LOOKS 100
#define PAUSE_US 10000

static const char help[] =
    "Load vmtally's agent into a stock CPython, or have it look at its probes again."
    "\vstat, trace and top do this by themselves. With another tracer, run it once the probes are "
    "attached. A process that is blocked answers before it runs its next line.\n\n"
    "Example:\n"
    "  vmtally wake 1234";

static error_t parse(int key, char *argument, struct argp_state *state)
{
    pid_t *pid = state->input;

    if (key == ARGP_KEY_NO_ARGS || (key == ARGP_KEY_ARG && *pid))
        options_refuse("wake takes one PID");
    if (key != ARGP_KEY_ARG)
        return ARGP_ERR_UNKNOWN;
    *pid = options_pid("PID", argument);
    return 0;
}

static int load(pid_t pid, const struct python *python)
{
    struct delivery delivery;
    int err = files_deliver(pid, &delivery);

    if (err)
        return err;
    close(delivery.library_fd);
    err = remote_run(pid, python, delivery.script);
    if (!err)
        message_note("the probes of process %d are in %s", pid, delivery.library);
    return err;
}

static int await_answer(pid_t pid, struct python python)
{
    uint64_t begun = 0;

    for (int look = 0; look < LOOKS || begun; look++) {
        if (!python.agent && identify_process(pid, &python))
            return -ESRCH;

        const bool is_open = wakeup_is_open(pid, python.agent);

        if (is_open && wakeup_is_due(pid, python.agent, WAKE_IF_BEHIND) <= 0) {
            if (wakeup_lacks_tool(pid, python.agent))
                message_warning("process %d " NO_TOOL_ID, pid);
            return 0;
        }
        if (is_open)
            begun = 0;
        else if (!begun && remote_has_begun(pid, &python))
            begun = clock_now();
        if (begun && clock_now() - begun > REMOTE_LOAD_TIME)
            return -ELIBACC;
        usleep(PAUSE_US);
    }
    message_note("process %d is blocked, and will answer before it runs its next line", pid);
    return 0;
}

static int wake(pid_t pid)
{
    struct python python;
    int err = identify_process(pid, &python);

    if (err)
        return binaries_explain(pid, err);
    if (python.patched) {
        message_note("process %d runs the patched VM, which notices probes by itself", pid);
        return 0;
    }
    err = agent_check(pid, &python);
    if (!err)
        err = python.agent ? wakeup_send(pid, python.agent, WAKE_IF_BEHIND) : load(pid, &python);
    if (!err)
        err = await_answer(pid, python);
    return err ? agent_report_error(pid, &python, err) : 0;
}

int wake_main(int argc, char **argv)
{
    static const struct argp argp = {NULL, parse, "PID", .doc = help};
    pid_t pid = 0;

    options_parse(&argp, argc, argv, 0, &pid);
    return wake(pid) ? STATUS_FAILED : STATUS_OK;
}
