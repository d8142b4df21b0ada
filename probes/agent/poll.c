#include "agent/poll.h"

#include "agent/allocators.h"
#include "agent/door.h"

PyObject *poll_semaphores(struct interp *interp)
{
    int (*answer)(void *) = (int (*)(void *))agent_doorbell.function;

    if (!vmt_is_stale(&interp->shared)) {
        door_check_interpreters();
        allocators_check(interp);
        if (interp->shared.asked)
            vmt_flush_if_due();
    } else if (interp->python &&
               !__atomic_exchange_n(&interp->sync_requested, 1, __ATOMIC_RELAXED) &&
               _PyEval_AddPendingCall(interp->python, answer, NULL, 0)) {
        __atomic_store_n(&interp->sync_requested, 0, __ATOMIC_RELAXED);
    }
    return Py_None;
}
