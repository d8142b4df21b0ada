#include "agent/agents.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include <vmtally/problems.h>

#include "agent/check.h"
#include "agent/cleanup.h"
#include "agent/remote.h"
#include "agent/wakeup.h"
#include "base/clock.h"
#include "base/memory.h"
#include "base/message.h"

#define UPDATE_PERIOD SECOND
#define ANSWER_TIME (SECOND / 2)
#define FORK_LOOKS 200
#define FORK_PAUSE_US 1000
#define LAST_LOOKS 20
#define LAST_PAUSE_NS (25 * MILLISECOND)

/* A process that has been asked to load or wake the agent. */
struct request {
    pid_t pid;
    uint64_t begun; /* when we saw that it had taken up the script or restarted, or 0 */
    uint64_t agent; /* once it has answered */
    uint64_t made;
    /* At the last look, for when it has ended. */
    struct python python;
    bool restarted;
    uint64_t threads_made[VMT_WAKEUP_ENTRIES]; /* by then, as count_threads() gives them */
    struct request *next;
};

struct agents {
    const char *command;
    gap_visitor *gap;
    void *context;
    struct cleanup *cleanup;
    struct request *requests;
    uint64_t updated;
    size_t asked;
};

struct agents *agents_new(const struct agent_targets *targets, gap_visitor *gap, void *context)
{
    struct agents *agents = memory_alloc(1, sizeof(*agents));

    *agents = (struct agents){
        .command = targets->command,
        .gap = gap,
        .context = context,
        .cleanup = cleanup_new(targets->pids, targets->pids_alone ? targets->pid_count : 0),
    };
    return agents;
}

static void drop_request(struct request **link)
{
    struct request *request = *link;

    *link = request->next;
    free(request);
}

void agents_finish(struct agents *agents)
{
    cleanup_finish(agents->cleanup);
    while (agents->requests)
        drop_request(&agents->requests);
    free(agents);
}

/* A COMMAND gets a cleanup process only if it comes to run a stock Python. */
void agents_note_binary(struct agents *agents, const struct binary *binary)
{
    struct stat status;

    if (!path_is_agent(binary->path) || fstat(binary->fd, &status))
        return;
    cleanup_add_file(agents->cleanup, status.st_ino);
    if (!agents->command || program_takes_agent(agents->command))
        cleanup_start(agents->cleanup);
}

void agents_note_stock(struct agents *agents)
{
    cleanup_start(agents->cleanup);
}

static int fail(const struct agents *agents, pid_t pid, const struct python *python, int error,
                bool strict)
{
    char words[AGENT_ERROR_SIZE];

    if (strict)
        return agent_report_error(pid, python, error);
    if (error != -ESRCH)
        agents->gap(agents->context, LASTING, PROBLEM_NOT_WOKEN,
                    agent_error_text(pid, python, error, words));
    return 0;
}

/* For an agent that has answered. Returns false if it has gone. */
static bool check_answer(const struct agents *agents, const struct request *request)
{
    char words[AGENT_ERROR_SIZE];

    if (wakeup_lacks_tool(request->pid, request->agent)) {
        snprintf(words, sizeof(words), "process %d " NO_TOOL_ID, request->pid);
        agents->gap(agents->context, PASSING, PROBLEM_NEEDS_TOOL_ID, words);
    }
    if (wakeup_missed_interpreters(request->pid, request->agent)) {
        snprintf(words, sizeof(words), "process %d " VMT_MISSED_SUBINTERPRETERS, request->pid);
        agents->gap(agents->context, LASTING, PROBLEM_SUBINTERPRETERS, words);
    }
    return wakeup_is_open(request->pid, request->agent);
}

/* For each interpreter in which a new thread would not answer; 0 for the others. One that takes a
 * GIL finds a pending call, but none finds another thread's request for the script. */
static void count_threads(pid_t pid, const struct python *python, uint64_t made[VMT_WAKEUP_ENTRIES])
{
    memset(made, 0, VMT_WAKEUP_ENTRIES * sizeof(*made));
    if (!python->agent)
        made[0] = remote_threads_made(pid, python);
    else if (python->free_threaded)
        wakeup_threads_made(pid, python->agent, made);
}

/* Python code would have answered before it started a thread, so new ones have come from C. */
static void check_new_threads(const struct agents *agents, struct request *request,
                              const struct python *python)
{
    uint64_t made[VMT_WAKEUP_ENTRIES];

    if (clock_now() - request->made < ANSWER_TIME)
        return;
    count_threads(request->pid, python, made);
    for (size_t i = 0; i < VMT_WAKEUP_ENTRIES; i++) {
        if (request->threads_made[i] && made[i] > request->threads_made[i]) {
            request->threads_made[i] = 0;
            fail(agents, request->pid, python, -EOWNERDEAD, false);
        }
    }
}

/* For one that has restarted, or begun to load the agent, and has not answered. Returns false. */
static bool give_up(const struct agents *agents, const struct request *request)
{
    int error = remote_lacks_descriptors(request->pid) ? -EMFILE : -ELIBACC;

    return fail(agents, request->pid, &request->python, request->restarted ? -ESTALE : error,
                false);
}

/* Returns whether it is still to be followed. A blocked process may take its time. */
static bool follow(const struct agents *agents, struct request *request, uint64_t timeout)
{
    struct python python;

    if (request->agent && check_answer(agents, request)) {
        request->begun = 0;
        return true;
    }
    if ((request->agent && !wakeup_has_closed(request->pid, request->agent)) ||
        identify_process(request->pid, &python))
        return request->begun && request->restarted && give_up(agents, request);
    if (wakeup_is_open(request->pid, python.agent)) {
        request->begun = 0;
        if (wakeup_is_due(request->pid, python.agent, WAKE_IF_BEHIND) > 0) {
            check_new_threads(agents, request, &python);
            /* 3.12 can clear its eval breaker just after we have set it. */
            if (python_minor(&python) == 12)
                wakeup_send(request->pid, python.agent, WAKE_IF_BEHIND);
            return true;
        }
        request->agent = python.agent;
        check_answer(agents, request);
        return true;
    }
    request->restarted = agent_has_restarted(request->pid, &python);
    request->python = python;
    if (!request->begun && (request->restarted || remote_has_begun(request->pid, &python) ||
                            (!python.agent && remote_was_erased(request->pid, &python))))
        request->begun = clock_now();
    if (!request->begun && !request->agent)
        check_new_threads(agents, request, &python);
    if (!request->begun || clock_now() - request->begun < timeout)
        return true;
    return give_up(agents, request);
}

/* Returns whether any is in the middle of loading. */
static bool follow_all(struct agents *agents, uint64_t timeout)
{
    bool loading = false;

    for (struct request **link = &agents->requests; *link;) {
        if (follow(agents, *link, timeout)) {
            loading |= (*link)->begun != 0;
            link = &(*link)->next;
        } else {
            drop_request(link);
        }
    }
    return loading;
}

void agents_update(struct agents *agents, bool last)
{
    if (!last && clock_now() - agents->updated < UPDATE_PERIOD)
        return;
    agents->updated = clock_now();
    for (int look = 1; follow_all(agents, look < LAST_LOOKS ? REMOTE_LOAD_TIME : 0) && last;
         look++) {
        if (look == LAST_LOOKS)
            return;
        nanosleep(&(struct timespec){.tv_nsec = LAST_PAUSE_NS}, NULL);
    }
}

static void add_request(struct agents *agents, pid_t pid, const struct python *python)
{
    struct request *request = agents->requests;

    while (request && request->pid != pid)
        request = request->next;
    if (!request) {
        request = memory_alloc(1, sizeof(*request));
        *request = (struct request){.pid = pid, .made = clock_now(), .next = agents->requests};
        count_threads(pid, python, request->threads_made);
        agents->requests = request;
    }
}

int agents_wake(struct agents *agents, const struct binary *binary, pid_t pid, bool strict)
{
    struct python python;
    int err;

    if (!path_is_agent(binary->path) || identify_process(pid, &python) || !python.agent)
        return 0;
    agents->asked += wakeup_is_due(pid, python.agent, WAKE_IF_BEHIND) > 0;
    err = wakeup_send(pid, python.agent, WAKE_IF_BEHIND);
    if (err)
        return fail(agents, pid, &python, err, strict && err != -ESRCH);
    add_request(agents, pid, &python);
    return 0;
}

int agents_prepare(struct agents *agents, pid_t pid, bool strict, struct loading *loading)
{
    int err;

    loading->pid = pid;
    if (identify_process(pid, &loading->python) || loading->python.patched)
        return 0;
    err = agent_check(pid, &loading->python);
    if (!err)
        err = files_deliver(pid, &loading->delivery);
    if (err && !strict && identify_process(pid, &loading->python))
        return 0; /* it has ended meanwhile */
    return err ? fail(agents, pid, &loading->python, err, strict) : 1;
}

/* A fork's child erases its parent's request as it starts, and so ours if that came first. */
static int ask_for_script(const struct loading *loading)
{
    const struct python *python = &loading->python;
    pid_t pid = loading->pid;
    struct proc_stat stat;
    int err = remote_run(pid, python, loading->delivery.script);

    proc_stat(pid, &stat);
    for (int look = 0; !err && stat.is_fork && look < FORK_LOOKS; look++) {
        bool is_busy = proc_is_busy(pid), is_erased = remote_was_erased(pid, python);
        struct python now;

        /* The agent erases it too, once it is there. */
        if (is_erased ? identify_process(pid, &now) || now.agent
                      : !is_busy || remote_has_begun(pid, python))
            break;
        if (is_erased)
            err = remote_run(pid, python, loading->delivery.script);
        usleep(FORK_PAUSE_US);
    }
    return err;
}

int agents_load(struct agents *agents, const struct loading *loading, bool strict)
{
    int err = ask_for_script(loading);

    if (err)
        return fail(agents, loading->pid, &loading->python, err, strict);
    add_request(agents, loading->pid, &loading->python);
    agents->asked++;
    return 1;
}

size_t agents_asked(const struct agents *agents)
{
    return agents->asked;
}
