#include "count/plan.h"

#define MEGABYTE ((size_t)1 << 20)

/* Room for snapshots: for all targets, and for each process of -p alone if that is less. */
#define BUFFER_PLAIN (16 * MEGABYTE)
#define BUFFER_LARGE (128 * MEGABYTE)
#define BUFFER_EACH (16 * MEGABYTE)

struct choice {
    const struct vmt_selection *selection;
    uint32_t probes;
};

static int choose_probe(const struct vmt_counter *counter, void *context)
{
    struct choice *choice = context;

    if (counter->probe >= 0 && vmt_selection_has(choice->selection, counter->name))
        choice->probes |= 1U << counter->probe;
    return 0;
}

static size_t size_buffer(const struct session_options *options, uint32_t wants)
{
    size_t each = options->target->pid_count * BUFFER_EACH;

    if (options->buffer_mb)
        return options->buffer_mb * MEGABYTE;
    if (!(wants & (VMT_WANT(OPCODES) | VMT_WANT(REGIONS) | VMT_WANTS_ROWS)))
        return BUFFER_PLAIN;
    return target_is_pids_alone(options->target) && each < BUFFER_LARGE ? each : BUFFER_LARGE;
}

struct plan plan_make(const struct session_options *options)
{
    struct plan plan = {.wants = vmt_selection_wants(options->selection), .needs_blocks = true};

    if (options->per_event) {
        struct choice choice = {options->selection, 0};

        vmt_counters_list(&vmt_builtin_schema, false, choose_probe, &choice);
        plan.probes = choice.probes;
        plan.wants &= ~(VMT_WANTS_EVENTS | VMT_WANT(EXCEPTION_ORIGIN) | VMT_WANT(RARE));
        plan.needs_blocks = plan.wants != 0;
        /* It costs nothing, and gives each process a block that names its script. */
        plan.wants |= VMT_WANT(RARE);
    }
    plan.wants |= options->by & BY_FUNCTION ? VMT_WANT(BY_FUNCTION) : 0;
    plan.wants |= options->by & BY_LINE ? VMT_WANT(BY_LINE) : 0;
    plan.wants |= options->by & BY_DETAIL ? VMT_WANT(BY_DETAIL) : 0;
    plan.wants |= options->regions ? VMT_WANT(REGIONS) : 0;
    plan.buffer_bytes = size_buffer(options, plan.wants);
    return plan;
}
