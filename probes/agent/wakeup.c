#include "agent/wakeup.h"

#include "agent/abi.h"
#include "agent/queue.h"

static void (*try_sync)(void);

/* Nobody asks for another call meanwhile, so the semaphores get another look afterwards. */
static void on_call(void)
{
    struct interp *interp = interp_here();

    if (!interp)
        return;
    __atomic_store_n(&interp->wakeup->calling_thread, PyThread_get_thread_ident(),
                     __ATOMIC_SEQ_CST);
    __atomic_store_n(&interp->sync_requested, 0, __ATOMIC_SEQ_CST);
    if (vmt_is_stale(&interp->shared))
        try_sync();
    __atomic_store_n(&interp->wakeup->calling_thread, 0, __ATOMIC_SEQ_CST);
    if (vmt_is_stale(&interp->shared) && !_Py_IsInterpreterFinalizing(interp->python))
        wakeup_poll(interp);
}

void wakeup_open(struct interp *interp, void (*sync)(void))
{
    try_sync = sync;
    wakeup_table.python = (__u32)Py_Version;
    wakeup_table.semaphores = (uintptr_t)vmt_semaphores;
    wakeup_table.runtime = (uintptr_t)_PyRuntime;
    interp->wakeup->seen = (uintptr_t)interp->shared.seen;
    queue_leave_call(interp, on_call);
    VMT_PUBLISH(interp->wakeup->interpreter, (uintptr_t)interp->python);
    VMT_PUBLISH(wakeup_table.started, 1);
}

void wakeup_close(struct interp *interp)
{
    VMT_PUBLISH(interp->wakeup->interpreter, 0);
    interp->wakeup->hooked = interp->wakeup->no_tool = 0;
    queue_close(interp);
}

void wakeup_after_fork(void)
{
    bool was_in_call = false;

    for (struct vmt_wakeup_entry *entry = wakeup_table.entries;
         entry < wakeup_table.entries + VMT_WAKEUP_ENTRIES; entry++) {
        if (!entry->calling_thread || entry->calling_thread == PyThread_get_thread_ident())
            continue;
        was_in_call |= entry->interpreter == (uintptr_t)PyInterpreterState_Main();
        entry->calling_thread = 0;
    }
    queue_after_fork(was_in_call);
}

static uint64_t *interpreters_made;
static bool finalized;

void wakeup_watch_interpreters(void)
{
    interpreters_made = (void *)((const char *)_PyRuntime +
                                 _PyRuntime[VMT_DEBUG_INTERPRETERS_HEAD] + VMT_MADE_AFTER_HEAD);
    wakeup_forget_interpreters();
    VMT_PUBLISH(wakeup_table.interpreters_made, (uintptr_t)interpreters_made);
}

void wakeup_forget_interpreters(void)
{
    uint64_t made = interpreters_made ? __atomic_load_n(interpreters_made, __ATOMIC_ACQUIRE) : 0;

    wakeup_table.interpreters_expected =
        PyInterpreterState_Head() == PyInterpreterState_Main() ? made : 0;
}

void wakeup_check_interpreters(void)
{
    struct vmt_block *block = vmt_block; /* whose header stays mapped */

    if (interpreters_made && block &&
        __atomic_load_n(interpreters_made, __ATOMIC_RELAXED) != wakeup_table.interpreters_expected)
        __atomic_or_fetch(&block->flags, VMT_BLOCK_MISSED_INTERPRETERS, __ATOMIC_RELAXED);
}

void wakeup_watch_restart(void)
{
    finalized = interpreters_made != NULL;
    if (finalized)
        *interpreters_made = VMT_MADE_AT_FIRST;
}

bool wakeup_has_restarted(void)
{
    return finalized && *interpreters_made != VMT_MADE_AT_FIRST;
}

/* A hook can run before wakeup_open(), while the entry still points into a freed interpreter. */
static bool is_open(const struct interp *interp)
{
    return interp->python && __atomic_load_n(&interp->wakeup->interpreter, __ATOMIC_ACQUIRE);
}

void wakeup_poll(struct interp *interp)
{
    if (interp->shared.asked && !vmt_is_stale(&interp->shared))
        vmt_flush_if_due();
    if (vmt_is_stale(&interp->shared) && is_open(interp) &&
        !__atomic_load_n(&interp->wakeup->calling_thread, __ATOMIC_SEQ_CST) &&
        !queue_request_here(interp) &&
        !__atomic_exchange_n(&interp->sync_requested, 1, __ATOMIC_RELAXED) &&
        !queue_request(interp)) {
        __atomic_store_n(&interp->sync_requested, 0, __ATOMIC_RELAXED);
    }
}
