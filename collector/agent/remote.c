#include "agent/remote.h"

#include <errno.h>
#include <stddef.h>
#include <string.h>
#include <unistd.h>

#include <vmtally/wakeup.h>

#include "agent/interrupt.h"
#include "agent/sandbox.h"
#include "base/clock.h"

#define INTERPRETERS_LIMIT 4096
#define SPARE_DESCRIPTORS 8 /* loading takes one, and the program goes on opening its own */
#define FEWEST_BUILTINS 100 /* CPython has about 160 */
#define REFERENCE_TAGS 3ULL
#define CLEARED_REFERENCE 1
#define LOOKS 300
#define MOST_LOOKS 10000
#define WATCHED_CPU_NS (15 * MILLISECOND)
#define LOOK_US 50
#define WORDS (VMT_DEBUG_SUPPORT(VMT_AGENT_NEWEST) + sizeof(struct vmt_debugger_support) / 8)

struct debuggee {
    struct vmt_debugger_support support;
    uint64_t frame; /* the offset of a thread's current one */
    bool is_free_threaded;
    struct interrupt interrupt; /* of the main interpreter */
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

static int inspect(pid_t pid, const struct python *python, struct debuggee *debuggee)
{
    unsigned minor = python_minor(python);
    uint64_t offsets[WORDS], interpreter = 0;
    int enabled = 0, err;

    if (minor < REMOTE_OLDEST || !python->runtime)
        return -ENOSYS;
    err = proc_read_memory(pid, python->runtime, offsets, sizeof(offsets));
    if (err)
        return err;
    if (memcmp(offsets, VMT_DEBUG_COOKIE, sizeof(*offsets)) != 0 ||
        offsets[VMT_DEBUG_VERSION] != python->version)
        return -EAGAIN;
    memcpy(&debuggee->support, &offsets[VMT_DEBUG_SUPPORT(minor)], sizeof(debuggee->support));
    if (debuggee->support.eval_breaker != offsetof(struct vmt_thread_state, requests))
        return -EBADMSG;
    err = find_main_interpreter(pid, python->runtime, offsets, &interpreter);
    if (!err)
        err = proc_read_memory(pid, interpreter + debuggee->support.enabled, &enabled,
                               sizeof(enabled));
    debuggee->frame = offsets[VMT_DEBUG_CURRENT_FRAME];
    debuggee->is_free_threaded = offsets[VMT_DEBUG_FREE_THREADED];
    debuggee->interrupt = (struct interrupt){
        .pid = pid,
        .runtime = python->runtime,
        .interpreter = interpreter,
        .whom = INTERRUPT_ALL,
        .taken = debuggee->support.request + debuggee->support.request_flag,
    };
    return err ? err : enabled == 1 ? 0 : -ECONNREFUSED;
}

/* CPython would print a traceback for a script that it cannot open. */
bool remote_lacks_descriptors(pid_t pid)
{
    long spare = proc_free_descriptors(pid);

    return spare >= 0 && spare < SPARE_DESCRIPTORS;
}

int remote_check(pid_t pid, const struct python *python)
{
    struct debuggee debuggee;

    return inspect(pid, python, &debuggee);
}

uint64_t remote_threads_made(pid_t pid, const struct python *python)
{
    struct debuggee debuggee;

    return inspect(pid, python, &debuggee) ? 0 : interrupt_threads_made(&debuggee.interrupt);
}

/* What is read may be no Python function's frame, or no frame any more, and hold anything, such as
 * another frame that lies a word further on. A true one has the code and builtins of its function,
 * or has ended and had that, its code and its locals cleared. */
static bool is_frame(const struct debuggee *debuggee, const uint64_t *words)
{
    pid_t pid = debuggee->interrupt.pid;
    uint64_t function = words[VMT_FRAME_FUNCTION / 8], builtins, code;
    uint64_t at = function & ~REFERENCE_TAGS;

    if (words[0] == CLEARED_REFERENCE)
        return function == CLEARED_REFERENCE && !words[VMT_FRAME_LOCALS / 8];
    return !read_word(pid, at + VMT_FUNCTION_BUILTINS(debuggee->is_free_threaded), &builtins) &&
           !read_word(pid, at + VMT_FUNCTION_CODE(debuggee->is_free_threaded), &code) &&
           builtins == words[VMT_FRAME_BUILTINS / 8] && code == (words[0] & ~REFERENCE_TAGS);
}

static bool lacks_builtins(const struct debuggee *debuggee, uint64_t thread)
{
    pid_t pid = debuggee->interrupt.pid;
    uint64_t frame, words[VMT_FRAME_LOCALS / 8 + 1], size;

    return !read_word(pid, thread + debuggee->frame, &frame) &&
           !proc_read_memory(pid, frame, words, sizeof(words)) &&
           !read_word(pid,
                      words[VMT_FRAME_BUILTINS / 8] + VMT_DICT_SIZE(debuggee->is_free_threaded),
                      &size) &&
           size < FEWEST_BUILTINS && is_frame(debuggee, words);
}

/* CPython opens the script with the builtins of the code that is running, and prints a traceback if
 * that has none, as a named tuple's constructor does not. A thread that is blocked will go on in
 * the code where it is. One that keeps running is asked only if we have never seen it in such. */
static bool may_ask(uint64_t thread, const void *context)
{
    const struct debuggee *debuggee = context;
    struct vmt_thread_state state;
    uint64_t began_ns = 0, now_ns = 0;
    bool seen = false;

    proc_cpu_time(debuggee->interrupt.pid, &began_ns);
    for (int look = 0; look < MOST_LOOKS; look++) {
        /* On a busy machine, it may have had no CPU so far. */
        if (look >= LOOKS && (seen || !proc_cpu_time(debuggee->interrupt.pid, &now_ns) ||
                              now_ns - began_ns >= WATCHED_CPU_NS))
            break;
        if (proc_read_memory(debuggee->interrupt.pid, thread, &state, sizeof(state)))
            break;
        if (lacks_builtins(debuggee, thread))
            seen = true;
        else if (!(state.status & VMT_STATUS_ACTIVE))
            return true;
        usleep(LOOK_US);
    }
    return !seen;
}

int remote_run(pid_t pid, const struct python *python, const char *script)
{
    static const int32_t asked = 1;
    struct debuggee debuggee = {0};
    const struct vmt_debugger_support *support = &debuggee.support;
    struct interrupt *interrupt = &debuggee.interrupt;
    int err = inspect(pid, python, &debuggee) ?: sandbox_check(pid);

    if (err)
        return err;
    if (strlen(script) >= support->script_size)
        return -ENAMETOOLONG;
    if (remote_lacks_descriptors(pid))
        return -EMFILE;
    interrupt->request[0] =
        (struct store){support->request + support->request_script, script, strlen(script) + 1};
    interrupt->request[1] = (struct store){interrupt->taken, &asked, sizeof(asked)};
    interrupt->may_ask = may_ask;
    interrupt->context = &debuggee;
    return interrupt_threads(interrupt);
}

static int has_script(uint64_t thread, const void *context)
{
    const struct debuggee *debuggee = context;
    const struct vmt_debugger_support *support = &debuggee->support;
    char script[512] = "";

    return !proc_read_memory(debuggee->interrupt.pid,
                             thread + support->request + support->request_script, script,
                             sizeof(script) - 1) &&
           strstr(script, VMT_ATTACH_SCRIPT);
}

static int has_begun(uint64_t thread, const void *context)
{
    const struct interrupt *interrupt = &((const struct debuggee *)context)->interrupt;
    int32_t flag;

    return !proc_read_memory(interrupt->pid, thread + interrupt->taken, &flag, sizeof(flag)) &&
           !flag && has_script(thread, context);
}

bool remote_has_begun(pid_t pid, const struct python *python)
{
    struct debuggee debuggee;

    return !inspect(pid, python, &debuggee) &&
           interrupt_visit_threads(&debuggee.interrupt, has_begun, &debuggee) == 1;
}

bool remote_was_erased(pid_t pid, const struct python *python)
{
    struct debuggee debuggee;

    return !inspect(pid, python, &debuggee) &&
           interrupt_visit_threads(&debuggee.interrupt, has_script, &debuggee) == 0;
}
