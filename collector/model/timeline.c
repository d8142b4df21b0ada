#include "model/timeline.h"

struct reason_names state_names(enum thread_state state)
{
    static const struct reason_names running[STATE_WAITING] = {
        [STATE_RUNNING] = {"running", "running"},
        [STATE_HOLDING_GIL] = {"holding_gil", "running with the GIL"},
        [STATE_COLLECTING] = {"collecting", "collecting garbage"},
        [STATE_COUNTING] = {"counting", "counting for vmtally"},
    };

    return state < STATE_WAITING ? running[state] : reason_names[state - STATE_WAITING];
}
