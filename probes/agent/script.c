/* CPython clears a request's flag as it takes it up, and we clear its path when it is done with. */
#include "agent/script.h"

#include "agent/abi.h"
#include "agent/state.h"
#include "python/host.h"
#include "runtime/block.h"

#define TIMEOUT_NS 200000000 /* for a script that has failed, and will never come here */

struct request {
    PyThreadState *thread;
    int32_t *flag;
    char *path;
    char *muted; /* our own mark, in the last byte of the path's room, which CPython ignores */
    bool is_ours;
};

static struct request request_of(PyThreadState *thread)
{
    const struct vmt_debugger_support *support =
        (const void *)&_PyRuntime[VMT_DEBUG_SUPPORT(abi_minor())];
    char *start = (char *)thread + support->request, *path = start + support->request_script;

    return (struct request){thread, (int32_t *)(start + support->request_flag), path,
                            path + support->script_size - 1,
                            memmem(path, strnlen(path, support->script_size), VMT_ATTACH_SCRIPT,
                                   strlen(VMT_ATTACH_SCRIPT))};
}

/* Returns whether `visit` did for any. */
static bool visit_requests(bool (*visit)(struct request request))
{
    const struct interp here = {.python = PyInterpreterState_Get()};
    bool any = false;

    interp_stop_threads(&here);
    for (PyThreadState *thread = PyInterpreterState_ThreadHead(here.python); thread;
         thread = PyThreadState_Next(thread))
        any |= visit(request_of(thread));
    interp_resume_threads(&here);
    return any;
}

static bool mute(struct request request)
{
    if (request.is_ours) {
        *request.muted = 1;
        PyThreadState_EnterTracing(request.thread);
    }
    return request.is_ours;
}

/* Returns whether the thread is in the script, or has only now been spared it. */
static bool withdraw(struct request request)
{
    bool waiting = request.is_ours && *request.flag;

    if (waiting) {
        *request.flag = 0;
        *request.path = '\0';
    }
    if (*request.muted && (waiting || !request.is_ours)) {
        *request.muted = 0;
        PyThreadState_LeaveTracing(request.thread);
    }
    return request.is_ours;
}

/* Its script has failed, so it has been running the program without events. */
static bool give_up(struct request request)
{
    if (request.is_ours && *request.muted && vmt_block)
        vmt_block_note_disturbance(VMT_WANTS_OF(VMT_WANTS_EVENTS));
    if (request.is_ours)
        *request.path = '\0';
    return withdraw(request_of(request.thread));
}

static void unmute_in_child(void)
{
    PyThreadState *thread = PyThreadState_GetUnchecked();

    if (thread && *request_of(thread).muted) {
        *request_of(thread).path = '\0';
        withdraw(request_of(thread));
    }
}

void script_finish(void (*start)(void))
{
    static bool watches_forks;
    int64_t deadline;
    bool has_others;

    *request_of(PyThreadState_Get()).path = '\0';
    vmt_host_lock();
    watches_forks = watches_forks || !pthread_atfork(NULL, NULL, unmute_in_child);
    has_others = visit_requests(mute);
    start();
    deadline = vmt_now_ns() + TIMEOUT_NS;
    /* A collector that is still asking sees the first withdrawal, and stops before the next. */
    while (has_others && visit_requests(vmt_now_ns() < deadline ? withdraw : give_up))
        let_others_run();
    vmt_host_unlock();
}
