#include "agent/door.h"

#include "agent/abi.h"
#include "agent/queue.h"

#define SCRIPT_WAITS 500
#define SCRIPT_WAIT_US 200

/* It begins with _Py_DebugOffsets from 3.13. */
extern const uint64_t _PyRuntime[] __attribute__((visibility("default")));

static int (*sync_call)(void *unused);

static void on_ring(void)
{
    struct interp *interp = interp_here();

    if (interp)
        door_poll(interp);
}

void door_open(struct interp *interp, int (*answer)(void *unused))
{
    sync_call = answer;
    agent_doorbell.python = (__u32)Py_Version;
    agent_doorbell.semaphores = (uintptr_t)vmt_semaphores;
    agent_doorbell.runtime = (uintptr_t)_PyRuntime;
    interp->door->seen = (uintptr_t)interp->shared.seen;
    queue_leave_call(interp, on_ring);
    VMT_PUBLISH(interp->door->interpreter, (uintptr_t)interp->python);
}

void door_close(struct interp *interp)
{
    VMT_PUBLISH(interp->door->interpreter, 0);
    interp->door->hooked = interp->door->no_tool = 0;
}

/* Returns whether another thread is in the middle of the script. CPython clears a request's flag as
 * it takes it up, and we clear its path when we are done with it. */
static bool withdraw_requests(void)
{
    const struct vmt_debugger_support *support =
        (const void *)&_PyRuntime[VMT_DEBUG_SUPPORT(abi_minor())];
    const struct interp here = {.python = PyInterpreterState_Get()};
    bool running = false;

    interp_stop_threads(&here);
    for (PyThreadState *thread = PyInterpreterState_ThreadHead(here.python); thread;
         thread = PyThreadState_Next(thread)) {
        char *request = (char *)thread + support->request;
        char *script = request + support->request_script;

        if (!memmem(script, strnlen(script, support->script_size), VMT_ATTACH_SCRIPT,
                    strlen(VMT_ATTACH_SCRIPT)))
            continue;
        if (__atomic_exchange_n((int32_t *)(request + support->request_flag), 0,
                                __ATOMIC_RELAXED) ||
            thread == PyThreadState_Get())
            *script = '\0';
        else
            running = true;
    }
    interp_resume_threads(&here);
    return running;
}

void door_withdraw_requests(void)
{
    for (int i = 0; withdraw_requests() && i < SCRIPT_WAITS; i++) {
        PyThreadState *thread = PyEval_SaveThread();

        usleep(SCRIPT_WAIT_US);
        PyEval_RestoreThread(thread);
    }
}

static const uint64_t *interpreters_made;

void door_watch_interpreters(void)
{
    interpreters_made =
        (const void *)((const char *)_PyRuntime + _PyRuntime[VMT_DEBUG_INTERPRETERS_HEAD] +
                       VMT_MADE_AFTER_HEAD);
    door_forget_interpreters();
    VMT_PUBLISH(agent_doorbell.interpreters_made, (uintptr_t)interpreters_made);
}

void door_forget_interpreters(void)
{
    uint64_t made = interpreters_made ? __atomic_load_n(interpreters_made, __ATOMIC_ACQUIRE) : 0;

    agent_doorbell.interpreters_harmless =
        PyInterpreterState_Head() == PyInterpreterState_Main() ? made : 0;
}

void door_check_interpreters(void)
{
    struct vmt_block *block = vmt_block; /* whose header stays mapped */

    if (interpreters_made && block &&
        __atomic_load_n(interpreters_made, __ATOMIC_RELAXED) !=
            agent_doorbell.interpreters_harmless)
        __atomic_or_fetch(&block->flags, VMT_BLOCK_MISSED_INTERPRETERS, __ATOMIC_RELAXED);
}

void door_poll(struct interp *interp)
{
    if (!vmt_is_stale(&interp->shared)) {
        if (interp->shared.asked)
            vmt_flush_if_due();
    } else if (interp->python &&
               !__atomic_exchange_n(&interp->sync_requested, 1, __ATOMIC_RELAXED) &&
               _PyEval_AddPendingCall(interp->python, sync_call, NULL, 0)) {
        __atomic_store_n(&interp->sync_requested, 0, __ATOMIC_RELAXED);
    }
}
