#include "agent/doorbell.h"

#include "agent/abi.h"
#include "agent/queue.h"

#define WAIT_US 100

static void (*try_sync)(void);

/* Nobody asks for another call meanwhile, so the semaphores get another look afterwards. */
static void on_call(void)
{
    struct interp *interp = interp_here();

    if (!interp)
        return;
    __atomic_store_n(&interp->doorbell->calling_thread, PyThread_get_thread_ident(),
                     __ATOMIC_SEQ_CST);
    __atomic_store_n(&interp->sync_requested, 0, __ATOMIC_SEQ_CST);
    if (vmt_is_stale(&interp->shared))
        try_sync();
    __atomic_store_n(&interp->doorbell->calling_thread, 0, __ATOMIC_SEQ_CST);
    if (vmt_is_stale(&interp->shared) && !_Py_IsInterpreterFinalizing(interp->python))
        doorbell_poll(interp);
}

void doorbell_open(struct interp *interp, void (*sync)(void))
{
    try_sync = sync;
    agent_doorbell.python = (__u32)Py_Version;
    agent_doorbell.semaphores = (uintptr_t)vmt_semaphores;
    agent_doorbell.runtime = (uintptr_t)_PyRuntime;
    interp->doorbell->seen = (uintptr_t)interp->shared.seen;
    queue_leave_call(interp, on_call);
    VMT_PUBLISH(interp->doorbell->interpreter, (uintptr_t)interp->python);
    VMT_PUBLISH(agent_doorbell.started, 1);
}

void doorbell_close(struct interp *interp)
{
    VMT_PUBLISH(interp->doorbell->interpreter, 0);
    interp->doorbell->hooked = interp->doorbell->no_tool = 0;
    queue_close(interp);
}

void doorbell_after_fork(void)
{
    bool was_in_call = false;

    for (struct vmt_doorbell_entry *entry = agent_doorbell.entries;
         entry < agent_doorbell.entries + VMT_DOORBELL_ENTRIES; entry++) {
        if (!entry->calling_thread || entry->calling_thread == PyThread_get_thread_ident())
            continue;
        was_in_call |= entry->interpreter == (uintptr_t)PyInterpreterState_Main();
        entry->calling_thread = 0;
    }
    queue_after_fork(was_in_call);
}

void doorbell_let_others_run(void)
{
    PyThreadState *thread = PyEval_SaveThread();

    usleep(WAIT_US);
    PyEval_RestoreThread(thread);
}

static uint64_t *interpreters_made;
static bool finalized;

void doorbell_watch_interpreters(void)
{
    interpreters_made = (void *)((const char *)_PyRuntime +
                                 _PyRuntime[VMT_DEBUG_INTERPRETERS_HEAD] + VMT_MADE_AFTER_HEAD);
    doorbell_forget_interpreters();
    VMT_PUBLISH(agent_doorbell.interpreters_made, (uintptr_t)interpreters_made);
}

void doorbell_forget_interpreters(void)
{
    uint64_t made = interpreters_made ? __atomic_load_n(interpreters_made, __ATOMIC_ACQUIRE) : 0;

    agent_doorbell.interpreters_expected =
        PyInterpreterState_Head() == PyInterpreterState_Main() ? made : 0;
}

void doorbell_check_interpreters(void)
{
    struct vmt_block *block = vmt_block; /* whose header stays mapped */

    if (interpreters_made && block &&
        __atomic_load_n(interpreters_made, __ATOMIC_RELAXED) !=
            agent_doorbell.interpreters_expected)
        __atomic_or_fetch(&block->flags, VMT_BLOCK_MISSED_INTERPRETERS, __ATOMIC_RELAXED);
}

void doorbell_watch_restart(void)
{
    finalized = interpreters_made != NULL;
    if (finalized)
        *interpreters_made = VMT_MADE_AT_FIRST;
}

bool doorbell_has_restarted(void)
{
    return finalized && *interpreters_made != VMT_MADE_AT_FIRST;
}

void doorbell_poll(struct interp *interp)
{
    if (!vmt_is_stale(&interp->shared)) {
        if (interp->shared.asked)
            vmt_flush_if_due();
    } else if (interp->python &&
               !__atomic_load_n(&interp->doorbell->calling_thread, __ATOMIC_SEQ_CST) &&
               !__atomic_exchange_n(&interp->sync_requested, 1, __ATOMIC_RELAXED) &&
               !queue_request(interp)) {
        __atomic_store_n(&interp->sync_requested, 0, __ATOMIC_RELAXED);
    }
}
