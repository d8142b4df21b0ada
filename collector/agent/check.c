#include "agent/check.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include <vmtally/wakeup.h>

#include "agent/remote.h"
#include "agent/wakeup.h"
#include "base/message.h"

#define PRELOAD "run `vmtally preload` on its interpreter or venv, and restart it"
#define START_TRIES 100
#define START_PAUSE_US 10000

bool agent_has_restarted(pid_t pid, const struct python *python)
{
    return wakeup_has_closed(pid, python->agent) && !remote_check(pid, python);
}

int agent_check(pid_t pid, const struct python *python)
{
    int err;

    if (python->agent)
        return agent_has_restarted(pid, python) ? -ESTALE : 0;
    if (!python_takes_agent(python))
        return -ENOTSUP;
    err = remote_check(pid, python);
    for (int i = 0; err == -EAGAIN && i < START_TRIES; i++) {
        usleep(START_PAUSE_US);
        err = remote_check(pid, python);
    }
    return !err && remote_lacks_descriptors(pid) ? -EMFILE : err;
}

static const char *reason(int error)
{
    switch (-error) {
    case ENOTSUP:
        return "runs without vmtally's probes, and " VMT_AGENT_UNFIT;
    case ENOSYS:
        return "runs without vmtally's probes or agent, and only 3.14 and later can take the agent "
               "while running; " PRELOAD ", or start it with `vmtally stat --`";
    case ECONNREFUSED:
        return "has remote debugging switched off, so vmtally's agent is not loaded into "
               "it; " PRELOAD;
    case ENOTRECOVERABLE:
        return "has a seccomp filter that forbids loading vmtally's agent; " PRELOAD;
    case ENOKEY:
        return "has a seccomp filter that takes BPF to read, and that might kill it for loading "
               "vmtally's agent; run vmtally with sudo, or " PRELOAD;
    case EROFS:
        return "sees no folder in which vmtally may safely put its agent; give it a writable /run "
               "or /tmp that allows executables, or " PRELOAD;
    case ELIBACC:
        return "failed to load vmtally's agent, perhaps for its C library or a security policy; "
               "try again, or build vmtally where it runs";
    case ESTALE:
        return "has finalized CPython and started it again, without vmtally's agent; " PRELOAD;
    case ENOENT:
        return NO_AGENT;
    case EPROTO:
        return "has the agent of another vmtally release; restart it, or use that release's "
               "collector";
    case EXDEV:
        return "is a build with assertions, or an unusual one, in which vmtally's agent cannot be "
               "woken; start it with `vmtally stat --`";
    case ELIBEXEC:
        return "keeps running code that has no builtins, as making named tuples does, where "
               "CPython cannot load vmtally's agent; try again, or " PRELOAD;
    case EMFILE:
        return "is at or near its limit of open files, and could not load vmtally's agent; raise "
               "the limit, as with `prlimit --nofile`, or " PRELOAD;
    case EPERM:
    case EACCES:
        return "cannot be woken for lack of permission; run vmtally with sudo, or give it "
               "CAP_SYS_PTRACE";
    case EAGAIN:
        return "is starting, ending or too busy to be woken; try again";
    case EOWNERDEAD:
        return "has entered Python from threads that were outside it, as callbacks from C do, and "
               "these are left out until another wakes vmtally's agent; start it with "
               "`vmtally stat --`";
    case ESRCH:
        return "has ended; check the PID";
    default:
        return "does not look as that version should, so vmtally leaves it alone; please report "
               "this";
    }
}

const char *agent_error_text(pid_t pid, const struct python *python, int error,
                             char words[AGENT_ERROR_SIZE])
{
    char name[PYTHON_NAME_SIZE];

    snprintf(words, AGENT_ERROR_SIZE, "process %d (%s, in %s) %s", pid, python_name(python, name),
             python->path, reason(error));
    return words;
}

int agent_report_error(pid_t pid, const struct python *python, int error)
{
    char words[AGENT_ERROR_SIZE];

    return message_error(error, "%s", agent_error_text(pid, python, error, words));
}
