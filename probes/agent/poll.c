#include "agent/poll.h"

#include "agent/allocators.h"
#include "agent/wakeup.h"

PyObject *poll_semaphores(struct interp *interp)
{
    if (!vmt_is_stale(&interp->shared)) {
        wakeup_check_interpreters();
        allocators_check(interp);
    }
    wakeup_poll(interp);
    return Py_None;
}
