/* Tells the runtime where a thread is when it allocates. It may lack the GIL: its own frames stay
 * as they are all the same. */
#include "agent/queue.h"
#include "agent/threads.h"
#include "agent/wakeup.h"
#include "runtime/system.h"
#include "runtime/thinning.h"

#define POLL_EVERY 4 /* candidates for a sample */

/* sys.monitoring slows a burst far more than the patched VM does. */
const int vmt_host_burst_share = VMT_BURST_SHARE;

bool vmt_host_is_ending(void)
{
    return Py_IsFinalizing ? Py_IsFinalizing() : _Py_IsFinalizing();
}

static const struct frame *own_frame(void)
{
    const PyThreadState *thread = PyGILState_GetThisThreadState();

    return thread ? frame_on_top_of(thread) : NULL;
}

const void *vmt_host_instruction(void)
{
    const struct frame *frame = own_frame();

    return frame ? frame->instr_ptr : NULL;
}

void vmt_host_locate(vmt_place_visitor *visit, void *context)
{
    struct interp *interp = interp_if_any();
    struct vmt_hit hit = hit_in(interp, frame_first_visible(own_frame()));
    bool in_regions = interp && VMT_WANTED(&interp->shared.counting, REGIONS);

    hit.is_sample = true;
    visit(&hit, in_regions ? threads_writer_in_allocator(interp) : NULL, context);
}

/* A long call into C holds up the pending call that puts the hooks back, but raises nothing. */
static void tick(const struct interp *interp)
{
    static VMT_THREAD_LOCAL const void *asked_at; /* for that call, at the last candidate */
    const void *instruction = vmt_host_instruction();
    bool is_in_c = instruction == asked_at &&
                   !__atomic_load_n(&interp->wakeup->calling_thread, __ATOMIC_RELAXED);

    vmt_thinning_tick(interp->tool.rests && !is_in_c);
    asked_at = interp->tool.rests && !vmt_exceptions_rest() ? instruction : NULL;
}

void vmt_host_poll(void)
{
    static VMT_THREAD_LOCAL unsigned calls;
    struct interp *interp = vmt_lock_is_mine() ? NULL : interp_if_any();

    if (!interp || queue_may_block(interp))
        return;
    tick(interp);
    if (interp->tool.rests != vmt_exceptions_rest())
        interp_make_stale(interp);
    else if (calls++ % POLL_EVERY)
        return;
    wakeup_poll(interp);
}
