#include "agent/door.h"

#include "agent/abi.h"

#define SEARCHED_BYTES 16384 /* of an interpreter's state, which is ten times that or more */
#define ATTEMPTS 3

/* It begins with _Py_DebugOffsets from 3.13. */
extern const uint64_t _PyRuntime[] __attribute__((visibility("default")));

/* Whether a queue at `at` would have just had a call added, as its number `index`. */
static bool fits_312(const char *at, int index)
{
    const struct vmt_queue_312 *queue = (const void *)at;

    return queue->last == (index + 1) % VMT_QUEUE_312_CALLS && queue->calls_to_do == 1 &&
           queue->lock && (unsigned)queue->busy <= 1;
}

static bool fits(const char *at, int index)
{
    const struct vmt_queue *queue = (const void *)at;

    return queue->next == (index + 1) % VMT_QUEUE_CALLS && queue->limit == VMT_QUEUE_CALLS &&
           (queue->first + queue->count) % VMT_QUEUE_CALLS == queue->next;
}

static const char *queue_around(const char *call, const char *lowest)
{
    bool old = abi_minor() == 12;
    size_t before = old ? offsetof(struct vmt_queue_312, calls) : offsetof(struct vmt_queue, calls);
    size_t step = old ? sizeof(((struct vmt_queue_312 *)0)->calls[0])
                      : sizeof(((struct vmt_queue *)0)->calls[0]);

    for (int index = 0; index < (old ? VMT_QUEUE_312_CALLS : VMT_QUEUE_CALLS); index++) {
        size_t back = before + (size_t)index * step;

        if (back <= (size_t)(call - lowest) && (old ? fits_312 : fits)(call - back, index))
            return call - back;
    }
    return NULL;
}

/* The queue moves between patch releases, so we add a call and look where it has gone. */
static const char *find_queue(const struct interp *interp, int (*answer)(void *))
{
    const uintptr_t *words = (const void *)interp->python;
    const char *queue = NULL;

    if (_PyEval_AddPendingCall(interp->python, answer, interp->door, 0))
        return NULL;
    for (size_t i = 0; !queue && i < SEARCHED_BYTES / sizeof(*words); i++) {
        if (words[i] == (uintptr_t)answer && words[i + 1] == (uintptr_t)interp->door)
            queue = queue_around((const char *)&words[i], (const char *)words);
    }
    return queue;
}

void door_open(struct interp *interp, int (*answer)(void *unused))
{
    struct vmt_door *door = interp->door;
    const char *queue = NULL;

    agent_doorbell.python = (__u32)Py_Version;
    agent_doorbell.semaphores = (uintptr_t)vmt_semaphores;
    agent_doorbell.function = (uintptr_t)answer;
    door->seen = (uintptr_t)interp->shared.seen;
    if (abi_minor() > 12)
        door->threads = (uintptr_t)interp->python + _PyRuntime[VMT_DEBUG_THREADS_HEAD];
    /* A thread that needs no interpreter can add a call of its own meanwhile. */
    interp_stop_threads(interp);
    for (int i = 0; !queue && i < ATTEMPTS; i++)
        queue = find_queue(interp, answer);
    interp_resume_threads(interp);
    VMT_PUBLISH(door->queue, queue ? (uintptr_t)queue : VMT_QUEUE_NOT_FOUND);
}

void door_close(struct interp *interp)
{
    VMT_PUBLISH(interp->door->queue, 0);
    interp->door->hooked = interp->door->no_tool = 0;
}

void door_withdraw_requests(const struct interp *interp)
{
    const struct vmt_debugger_support *support =
        (const void *)&_PyRuntime[VMT_DEBUG_SUPPORT(abi_minor())];

    interp_stop_threads(interp);
    for (PyThreadState *thread = PyInterpreterState_ThreadHead(interp->python); thread;
         thread = PyThreadState_Next(thread)) {
        char *request = (char *)thread + support->request;
        const char *script = request + support->request_script;

        if (memmem(script, strnlen(script, support->script_size), VMT_ATTACH_SCRIPT,
                   strlen(VMT_ATTACH_SCRIPT)))
            memset(request + support->request_flag, 0, sizeof(int32_t));
    }
    interp_resume_threads(interp);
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
    int (*answer)(void *) = (int (*)(void *))agent_doorbell.function;

    if (!vmt_is_stale(&interp->shared)) {
        if (interp->shared.asked)
            vmt_flush_if_due();
    } else if (interp->python &&
               !__atomic_exchange_n(&interp->sync_requested, 1, __ATOMIC_RELAXED) &&
               _PyEval_AddPendingCall(interp->python, answer, NULL, 0)) {
        __atomic_store_n(&interp->sync_requested, 0, __ATOMIC_RELAXED);
    }
}
