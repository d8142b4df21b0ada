#include "agent/frames.h"

#include <vmtally/doorbell.h>

struct frame_layout frame_layout;

void frames_begin(void)
{
    /* The last is for 3.14 without the GIL. */
    static const struct frame_layout layouts[VMT_AGENT_NEWEST - VMT_AGENT_OLDEST + 2] = {
        {56, 144, 44, 216, 70, 176, 240, true},  {72, 160, 60, 216, 70, 184, 236, false},
        {72, 160, 60, 216, 74, 192, 245, false}, {72, 184, 64, 240, 74, 192, 244, false},
        {72, 160, 60, 216, 78, 208, 245, false},
    };

    frame_layout =
        layouts[(abi_is_free_threaded() ? VMT_AGENT_NEWEST + 1 : abi_minor()) - VMT_AGENT_OLDEST];
}
