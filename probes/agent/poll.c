#include "agent/poll.h"

#include "agent/allocators.h"
#include "agent/door.h"

PyObject *poll_semaphores(struct interp *interp)
{
    if (!vmt_is_stale(&interp->shared)) {
        door_check_interpreters();
        allocators_check(interp);
    }
    door_poll(interp);
    return Py_None;
}
