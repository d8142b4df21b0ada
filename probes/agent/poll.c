#include "agent/poll.h"

#include "agent/allocators.h"
#include "agent/doorbell.h"

PyObject *poll_semaphores(struct interp *interp)
{
    if (!vmt_is_stale(&interp->shared)) {
        doorbell_check_interpreters();
        allocators_check(interp);
    }
    doorbell_poll(interp);
    return Py_None;
}
