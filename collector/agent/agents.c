#include "agent/agents.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include <vmtally/problems.h>

#include "agent/doorbell.h"
#include "agent/guardian.h"
#include "agent/obstacle.h"
#include "agent/remote.h"
#include "base/clock.h"
#include "base/memory.h"
#include "base/message.h"

#define UPDATE_PERIOD SECOND
#define LOAD_TIME (5 * SECOND) /* on a machine that is very busy */
#define ANSWER_TIME (SECOND / 2)
#define FORK_LOOKS 200
#define FORK_PAUSE_US 1000
#define LAST_LOOKS 20
#define LAST_PAUSE_NS (25 * MILLISECOND)

/* A process that has been asked to load or wake the agent. */
struct request {
    pid_t pid;
    uint64_t begun;    /* when we saw that it had taken up the script or restarted, or 0 */
    uint64_t doorbell; /* once it has answered */
    uint64_t made;
    /* At the last look, for when it has ended. */
    struct survey survey;
    bool restarted;
    uint64_t threads_made[VMT_DOORBELL_ENTRIES]; /* by then, as count_threads() gives them */
    struct request *next;
};

struct agents {
    struct reach reach;
    gap_visitor *gap;
    void *context;
    struct guardian *guardian;
    struct request *requests;
    uint64_t updated;
    size_t asked;
};

struct agents *agents_new(const struct reach *reach, gap_visitor *gap, void *context)
{
    struct agents *agents = memory_alloc(1, sizeof(*agents));

    *agents = (struct agents){
        .reach = *reach,
        .gap = gap,
        .context = context,
        .guardian = guardian_new(reach),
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
    guardian_finish(agents->guardian);
    while (agents->requests)
        drop_request(&agents->requests);
    free(agents);
}

/* A COMMAND gets a guardian only if it comes to run a stock Python. */
void agents_note_binary(struct agents *agents, const struct binary *binary)
{
    struct stat status;

    if (!path_is_agent(binary->path) || fstat(binary->fd, &status))
        return;
    guardian_add_file(agents->guardian, status.st_ino);
    if (!agents->reach.command || program_takes_agent(agents->reach.command))
        guardian_start(agents->guardian);
}

void agents_note_stock(struct agents *agents)
{
    guardian_start(agents->guardian);
}

static int fail(const struct agents *agents, pid_t pid, const struct survey *survey, int error,
                bool strict)
{
    char words[OBSTACLE_SIZE];

    if (strict)
        return obstacle_report(pid, survey, error);
    if (error != -ESRCH)
        agents->gap(agents->context, LASTING, PROBLEM_NOT_WOKEN,
                    obstacle_words(pid, survey, error, words));
    return 0;
}

/* For an agent that has answered. Returns false if it has gone. */
static bool check_answer(const struct agents *agents, const struct request *request)
{
    char words[OBSTACLE_SIZE];

    if (doorbell_lacks_tool(request->pid, request->doorbell)) {
        snprintf(words, sizeof(words), "process %d " NO_TOOL_ID, request->pid);
        agents->gap(agents->context, PASSING, PROBLEM_NEEDS_TOOL_ID, words);
    }
    if (doorbell_missed_interpreters(request->pid, request->doorbell)) {
        snprintf(words, sizeof(words), "process %d " VMT_MISSED_SUBINTERPRETERS, request->pid);
        agents->gap(agents->context, LASTING, PROBLEM_SUBINTERPRETERS, words);
    }
    return doorbell_is_open(request->pid, request->doorbell);
}

/* For each interpreter in which a new thread would not answer; 0 for the others. One that takes a
 * GIL finds a pending call, but none finds another thread's request for the script. */
static void count_threads(pid_t pid, const struct survey *survey,
                          uint64_t made[VMT_DOORBELL_ENTRIES])
{
    memset(made, 0, VMT_DOORBELL_ENTRIES * sizeof(*made));
    if (!survey->doorbell)
        made[0] = remote_threads_made(pid, survey);
    else if (survey->python.free_threaded)
        doorbell_threads_made(pid, survey->doorbell, made);
}

/* Python code would have answered before it started a thread, so new ones have come from C. */
static void check_new_threads(const struct agents *agents, struct request *request,
                              const struct survey *survey)
{
    uint64_t made[VMT_DOORBELL_ENTRIES];

    if (clock_now() - request->made < ANSWER_TIME)
        return;
    count_threads(request->pid, survey, made);
    for (size_t i = 0; i < VMT_DOORBELL_ENTRIES; i++) {
        if (request->threads_made[i] && made[i] > request->threads_made[i]) {
            request->threads_made[i] = 0;
            fail(agents, request->pid, survey, -EOWNERDEAD, false);
        }
    }
}

/* For one that has restarted, or begun to load the agent, and has not answered. Returns false. */
static bool give_up(const struct agents *agents, const struct request *request)
{
    int error = remote_lacks_descriptors(request->pid) ? -EMFILE : -ELIBACC;

    return fail(agents, request->pid, &request->survey, request->restarted ? -ESTALE : error,
                false);
}

/* Returns whether it is still to be followed. A blocked process may take its time. */
static bool follow(const struct agents *agents, struct request *request, uint64_t patience)
{
    struct survey survey;

    if (request->doorbell && check_answer(agents, request)) {
        request->begun = 0;
        return true;
    }
    if ((request->doorbell && !doorbell_has_closed(request->pid, request->doorbell)) ||
        survey_process(request->pid, &survey))
        return request->begun && request->restarted && give_up(agents, request);
    if (doorbell_is_open(request->pid, survey.doorbell)) {
        request->begun = 0;
        if (doorbell_is_due(request->pid, survey.doorbell, RING_IF_BEHIND) > 0) {
            check_new_threads(agents, request, &survey);
            /* 3.12 can clear its eval breaker just after we have set it. */
            if (python_minor(&survey.python) == 12)
                doorbell_ring(request->pid, survey.doorbell, RING_IF_BEHIND);
            return true;
        }
        request->doorbell = survey.doorbell;
        check_answer(agents, request);
        return true;
    }
    request->restarted = obstacle_has_restarted(request->pid, &survey);
    request->survey = survey;
    if (!request->begun && (request->restarted || remote_has_begun(request->pid, &survey) ||
                            (!survey.doorbell && remote_was_erased(request->pid, &survey))))
        request->begun = clock_now();
    if (!request->begun && !request->doorbell)
        check_new_threads(agents, request, &survey);
    if (!request->begun || clock_now() - request->begun < patience)
        return true;
    return give_up(agents, request);
}

/* Returns whether any is in the middle of loading. */
static bool follow_all(struct agents *agents, uint64_t patience)
{
    bool loading = false;

    for (struct request **link = &agents->requests; *link;) {
        if (follow(agents, *link, patience)) {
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
    for (int look = 1; follow_all(agents, look < LAST_LOOKS ? LOAD_TIME : 0) && last; look++) {
        if (look == LAST_LOOKS)
            return;
        nanosleep(&(struct timespec){.tv_nsec = LAST_PAUSE_NS}, NULL);
    }
}

static void add_request(struct agents *agents, pid_t pid, const struct survey *survey)
{
    struct request *request = agents->requests;

    while (request && request->pid != pid)
        request = request->next;
    if (!request) {
        request = memory_alloc(1, sizeof(*request));
        *request = (struct request){.pid = pid, .made = clock_now(), .next = agents->requests};
        count_threads(pid, survey, request->threads_made);
        agents->requests = request;
    }
}

int agents_wake(struct agents *agents, const struct binary *binary, pid_t pid, bool strict)
{
    struct survey survey;
    int err;

    if (!path_is_agent(binary->path) || survey_process(pid, &survey) || !survey.doorbell)
        return 0;
    agents->asked += doorbell_is_due(pid, survey.doorbell, RING_IF_BEHIND) > 0;
    err = doorbell_ring(pid, survey.doorbell, RING_IF_BEHIND);
    if (err)
        return fail(agents, pid, &survey, err, strict && err != -ESRCH);
    add_request(agents, pid, &survey);
    return 0;
}

int agents_prepare(struct agents *agents, pid_t pid, bool strict, struct loading *loading)
{
    int err;

    loading->pid = pid;
    if (survey_process(pid, &loading->survey) || loading->survey.python.patched)
        return 0;
    err = obstacle_find(pid, &loading->survey);
    if (!err)
        err = files_deliver(pid, &loading->delivery);
    if (err && !strict && survey_process(pid, &loading->survey))
        return 0; /* it has ended meanwhile */
    return err ? fail(agents, pid, &loading->survey, err, strict) : 1;
}

/* A fork's child erases its parent's request as it starts, and so ours if that came first. */
static int ask_for_script(const struct loading *loading)
{
    const struct survey *survey = &loading->survey;
    pid_t pid = loading->pid;
    struct proc_stat stat;
    int err = remote_run(pid, survey, loading->delivery.script);

    proc_stat(pid, &stat);
    for (int look = 0; !err && stat.is_fork && look < FORK_LOOKS; look++) {
        bool is_busy = proc_is_busy(pid), is_erased = remote_was_erased(pid, survey);
        struct survey now;

        /* The agent erases it too, once it is there. */
        if (is_erased ? survey_process(pid, &now) || now.doorbell
                      : !is_busy || remote_has_begun(pid, survey))
            break;
        if (is_erased)
            err = remote_run(pid, survey, loading->delivery.script);
        usleep(FORK_PAUSE_US);
    }
    return err;
}

int agents_load(struct agents *agents, const struct loading *loading, bool strict)
{
    int err = ask_for_script(loading);

    if (err)
        return fail(agents, loading->pid, &loading->survey, err, strict);
    add_request(agents, loading->pid, &loading->survey);
    agents->asked++;
    return 1;
}

size_t agents_asked(const struct agents *agents)
{
    return agents->asked;
}
