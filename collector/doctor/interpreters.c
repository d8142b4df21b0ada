/* The bundled interpreter, a trial count on it, and the user's target. */
#include "doctor/checks.h"

#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <vmtally/problems.h>
#include <vmtally/versions.h>
#include <vmtally/wakeup.h>

#include "agent/check.h"
#include "agent/files.h"
#include "agent/wakeup.h"
#include "base/clock.h"
#include "sources/session.h"

#define TRIAL_COUNTER "rare.set_class"
#define TRIAL_CHANGES 300
#define TRIAL_TIMEOUT (30 * SECOND)
#define SPELL(number) #number
#define SPELL_VALUE(number) SPELL(number)

/* It says that it is ready, waits until we hang up, and then does a known thing. */
#define TRIAL_PROGRAM                                                                              \
    "import posix\n"                                                                               \
    "class A: pass\n"                                                                              \
    "posix.write(0, b'.'); posix.read(0, 1)\n"                                                     \
    "for _ in range(" SPELL_VALUE(TRIAL_CHANGES) "): A().__class__ = A"

struct found {
    pid_t pid; /* 0 for the bundled interpreter */
    char path[PATH_MAX];
    char version[sizeof(vmt_builtin_layout.header->python)];
    uint64_t block;
};

static int find(void *context)
{
    struct found *found = context;
    struct binaries *binaries = binaries_new(NULL);
    const struct binary *binary = NULL;
    uint64_t anchor = 0;
    int err;

    err = found->pid ? binaries_of_process(binaries, found->pid, &binary, &anchor)
                     : binaries_bundled(binaries, &binary);
    if (!err && found->pid)
        err = proc_read_memory(found->pid, anchor, &found->block, sizeof(found->block));
    if (!err) {
        snprintf(found->path, sizeof(found->path), "%s", binary->path);
        snprintf(found->version, sizeof(found->version), "%s", binary->layout->header->python);
    }
    binaries_free(binaries);
    return err && found->pid ? binaries_explain(found->pid, err) : err;
}

struct diagnosis check_bundled(void)
{
    struct found found = {0};
    int err = find(&found);

    if (err == -ENOENT)
        return diagnosis_make(OUTCOME_WARNING, "none is installed beside vmtally; run `make`, or "
                                               "name your own probed one with --python");
    if (err)
        return diagnosis_make(OUTCOME_FAILED, "the bundled one %s", binary_strerror(err));
    return diagnosis_make(OUTCOME_OK, "CPython %s with probes, in %s", found.version, found.path);
}

struct diagnosis check_agent(void)
{
    char path[PATH_MAX];

    if (files_library(path))
        return diagnosis_make(OUTCOME_WARNING, "stock CPython " NO_AGENT);
    return diagnosis_make(OUTCOME_OK, "for stock CPython 3.12 to 3.15, in %s", path);
}

static struct diagnosis check_stock(pid_t pid, const struct python *python)
{
    char words[AGENT_ERROR_SIZE], name[PYTHON_NAME_SIZE];
    int err = agent_check(pid, python);

    if (!python_takes_agent(python) && vmt_version_is_readable(python->version))
        return diagnosis_make(OUTCOME_WARNING,
                              "process %d runs %s, which gives time, waits and tasks but no "
                              "counts, as it " VMT_AGENT_UNFIT,
                              pid, python_name(python, name));
    if (!err && python->agent)
        err = wakeup_is_due(pid, python->agent, WAKE_IF_BEHIND);
    else if (!err)
        err = files_library(words);
    if (err < 0)
        return diagnosis_make(OUTCOME_FAILED, "%s", agent_error_text(pid, python, err, words));
    if (python->agent && wakeup_lacks_tool(pid, python->agent))
        return diagnosis_make(OUTCOME_WARNING, "process %d " NO_TOOL_ID, pid);
    return diagnosis_make(OUTCOME_OK, "process %d runs stock %s and %s the agent, which gives %s",
                          pid, python_name(python, name), python->agent ? "has" : "can take",
                          VMT_AGENT_GIVES);
}

struct diagnosis check_target(pid_t pid)
{
    struct found found = {.pid = pid};
    struct diagnosis diagnosis;
    struct python python;
    char state[2] = "";

    if (!identify_process(pid, &python) && !python.patched)
        return check_stock(pid, &python);
    diagnosis = diagnosis_from(find, &found, "");
    if (diagnosis.outcome != OUTCOME_OK)
        return diagnosis;
    proc_field(pid, "status", "State:", state, sizeof(state));
    if (state[0] == 'T' || state[0] == 't')
        return diagnosis_make(OUTCOME_WARNING,
                              "process %d has probes but is stopped, and so has nothing to count; "
                              "send it SIGCONT, or let its debugger continue",
                              pid);
    return diagnosis_make(OUTCOME_OK, "process %d runs CPython %s with probes, in %s%s", pid,
                          found.version, found.path, found.block ? ", and is counting now" : "");
}

struct trial {
    struct found python;
    struct target_options target;
    int gate;
};

static int start_program(struct trial *trial)
{
    static char program[] = TRIAL_PROGRAM, flags[] = "-ISBc";
    char *const words[] = {trial->python.path, flags, program, NULL};
    posix_spawn_file_actions_t actions;
    int gates[2], err;
    char ready;

    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, gates))
        return -errno;
    trial->gate = gates[0];
    posix_spawn_file_actions_init(&actions);
    err = posix_spawn_file_actions_adddup2(&actions, gates[1], STDIN_FILENO);
    if (!err)
        err = posix_spawn(&trial->target.pids[0], words[0], &actions, NULL, words, environ);
    posix_spawn_file_actions_destroy(&actions);
    close(gates[1]);
    if (err)
        return -err;
    return read(trial->gate, &ready, 1) == 1 ? 0 : -ENOEXEC;
}

static int judge(const struct result *result)
{
    uint64_t counted = result_total(result, TRIAL_COUNTER);

    if (counted == TRIAL_CHANGES)
        return 0;
    return message_error(-EPROTO,
                         "%" PRIu64 " of %d events were counted; this is a fault in vmtally or "
                         "the kernel, so please report it with this output",
                         counted, TRIAL_CHANGES);
}

static int count_program(struct trial *trial, const struct vmt_selection *selection)
{
    const struct session_options options = {.target = &trial->target, .selection = selection};
    struct session *session = NULL;
    struct result *result = NULL;
    int err = session_start(&options, &session);

    shutdown(trial->gate, SHUT_WR);
    while (!err && session_wait(session, -1, -1) != WAIT_STOPPED)
        continue;
    if (!err)
        err = session_take(session, &result);
    if (!err)
        err = judge(result);
    result_free(result);
    session_stop(session, &trial->target, err);
    return err;
}

static int run_trial(void *context)
{
    struct trial *trial = context;
    struct vmt_selection *selection = NULL;
    char reason[1];
    int err = start_program(trial);

    if (!err)
        err = vmt_selection_parse(&vmt_builtin_layout, TRIAL_COUNTER, &selection, reason,
                                  sizeof(reason));
    if (err)
        message_error(err, "cannot run %s (%s); rebuild or reinstall it", trial->python.path,
                      strerror(-err));
    else
        err = count_program(trial, selection);
    vmt_selection_free(selection);
    if (trial->gate >= 0)
        close(trial->gate);
    if (trial->target.pids[0])
        waitpid(trial->target.pids[0], NULL, 0);
    return err;
}

struct diagnosis check_trial(void)
{
    struct trial trial = {.target = {.pid_count = 1, .duration_ns = TRIAL_TIMEOUT}, .gate = -1};
    struct diagnosis diagnosis;
    sigset_t blocked;

    if (find(&trial.python))
        return diagnosis_make(OUTCOME_SKIPPED, "there is no interpreter to try it on");
    /* A session keeps the signals that end it blocked. */
    sigprocmask(SIG_BLOCK, NULL, &blocked);
    diagnosis = diagnosis_from(run_trial, &trial, "a process of our own was counted exactly");
    sigprocmask(SIG_SETMASK, &blocked, NULL);
    return diagnosis;
}
