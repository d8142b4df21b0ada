#include "agent/frames.h"

#include <vmtally/versions.h>
#include <vmtally/wakeup.h>

#include "agent/opcodes.h"

_Static_assert(VMT_AGENT_OLDEST >= VMT_OLDEST_MINOR && VMT_AGENT_NEWEST <= VMT_NEWEST_MINOR,
               "each version needs its file");

struct frame_layout frame_layout;

static uint16_t offset_of(enum vmt_python_field field)
{
    struct vmt_offset offset = vmt_version_find(abi_minor())->offsets[field];

    return (offset.listed_at ? _PyRuntime[offset.listed_at / sizeof(*_PyRuntime)] : 0) +
           offset.added;
}

void frames_begin(void)
{
    frame_layout = (struct frame_layout){
        .current_frame = offset_of(THREAD_FRAME),
        .tid = offset_of(THREAD_NATIVE_ID),
        .tracing = offset_of(THREAD_TRACING),
        .context_version = offset_of(THREAD_CONTEXT_VERSION),
        .owner = offset_of(FRAME_OWNER),
        .first_traceable = offset_of(CODE_FIRST_TRACEABLE),
        .instrumented_resume = opcode_number("INSTRUMENTED_RESUME"),
        .is_312 = abi_minor() == 12,
    };
}
