#include "agent/remote.h"

#include <errno.h>
#include <string.h>

#include <vmtally/doorbell.h>

#include "agent/freeze.h"
#include "agent/sandbox.h"

#define INTERPRETERS_LIMIT 4096
#define WORDS (VMT_DEBUG_SUPPORT(VMT_AGENT_NEWEST) + sizeof(struct vmt_debugger_support) / 8)

struct debuggee {
    struct vmt_debugger_support support;
    uint64_t threads; /* the address of the head of the main interpreter's list */
    const char *script;
};

static int read_word(pid_t pid, uint64_t address, uint64_t *word)
{
    return proc_read_memory(pid, address, word, sizeof(*word));
}

/* The main interpreter is the oldest, and so the last in the list. */
static int find_main_interpreter(pid_t pid, uint64_t runtime, const uint64_t *offsets,
                                 uint64_t *interpreter)
{
    uint64_t finalizing = 0, next = 0;
    int err = read_word(pid, runtime + offsets[VMT_DEBUG_FINALIZING], &finalizing);

    if (!err)
        err = read_word(pid, runtime + offsets[VMT_DEBUG_INTERPRETERS_HEAD], &next);
    if (!err && (finalizing || !next))
        return -EAGAIN;
    for (unsigned seen = 0; !err && next; seen++) {
        *interpreter = next;
        err = seen < INTERPRETERS_LIMIT
                  ? read_word(pid, next + offsets[VMT_DEBUG_INTERPRETER_NEXT], &next)
                  : -EBADMSG;
    }
    return err;
}

static int inspect(pid_t pid, const struct survey *survey, struct debuggee *debuggee)
{
    unsigned minor = python_minor(&survey->python);
    uint64_t offsets[WORDS], interpreter = 0;
    int enabled = 0, err;

    if (minor < REMOTE_OLDEST || !survey->runtime)
        return -ENOSYS;
    err = proc_read_memory(pid, survey->runtime, offsets, sizeof(offsets));
    if (err)
        return err;
    if (memcmp(offsets, VMT_DEBUG_COOKIE, sizeof(*offsets)) != 0 ||
        offsets[VMT_DEBUG_VERSION] != survey->python.version)
        return -EAGAIN;
    memcpy(&debuggee->support, &offsets[VMT_DEBUG_SUPPORT(minor)], sizeof(debuggee->support));
    if (debuggee->support.eval_breaker != VMT_THREAD_BREAKER)
        return -EBADMSG;
    err = find_main_interpreter(pid, survey->runtime, offsets, &interpreter);
    if (!err)
        err = proc_read_memory(pid, interpreter + debuggee->support.enabled, &enabled,
                               sizeof(enabled));
    debuggee->threads = interpreter + offsets[VMT_DEBUG_THREADS_HEAD];
    return err ? err : enabled == 1 ? 0 : -ECONNREFUSED;
}

int remote_check(pid_t pid, const struct survey *survey)
{
    struct debuggee debuggee;

    return inspect(pid, survey, &debuggee);
}

uint64_t remote_threads_made(pid_t pid, const struct survey *survey)
{
    struct debuggee debuggee = {0};
    uint64_t made;

    if (inspect(pid, survey, &debuggee) ||
        read_word(pid, debuggee.threads - VMT_THREADS_MADE_BEFORE_HEAD, &made))
        return 0;
    return made;
}

/* A request that is waiting already may be another debugger's, and stays. */
static int ask_thread(pid_t pid, uint64_t thread, const void *context)
{
    const struct debuggee *debuggee = context;
    const struct vmt_debugger_support *support = &debuggee->support;
    uint64_t request = thread + support->request;
    int32_t flag;
    int err = proc_read_memory(pid, request + support->request_flag, &flag, sizeof(flag));

    if (err || flag)
        return err;
    err = freeze_write(pid, request + support->request_script, debuggee->script,
                       strlen(debuggee->script) + 1);
    if (!err)
        err = freeze_set_bits(pid, request + support->request_flag, 1);
    return err ? err : freeze_set_bits(pid, thread + VMT_THREAD_BREAKER, VMT_BREAKER_PLEASE_STOP);
}

struct request {
    const struct survey *survey;
    const char *script;
};

static int ask_threads(pid_t pid, const void *context)
{
    const struct request *request = context;
    struct debuggee debuggee = {.script = request->script};
    int err = inspect(pid, request->survey, &debuggee);

    if (!err && strlen(request->script) >= debuggee.support.script_size)
        return -ENAMETOOLONG;
    if (!err)
        err = sandbox_check(pid);
    return err ? err : freeze_visit_threads(pid, debuggee.threads, ask_thread, &debuggee);
}

int remote_run(pid_t pid, const struct survey *survey, const char *script)
{
    const struct request request = {survey, script};

    return freeze_and_edit(pid, ask_threads, &request);
}

static int has_begun(pid_t pid, uint64_t thread, const void *context)
{
    const struct vmt_debugger_support *support = context;
    uint64_t request = thread + support->request;
    char script[512] = "";
    int32_t flag;

    return !proc_read_memory(pid, request + support->request_flag, &flag, sizeof(flag)) && !flag &&
           !proc_read_memory(pid, request + support->request_script, script, sizeof(script) - 1) &&
           strstr(script, VMT_ATTACH_SCRIPT);
}

bool remote_has_begun(pid_t pid, const struct survey *survey)
{
    struct debuggee debuggee;

    return !inspect(pid, survey, &debuggee) &&
           freeze_visit_threads(pid, debuggee.threads, has_begun, &debuggee.support) == 1;
}
