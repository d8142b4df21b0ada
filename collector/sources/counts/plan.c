#include "sources/counts/plan.h"

#include <sys/param.h>

#include "model/kind.h"

#define MEGABYTE ((size_t)1 << 20)

struct planning {
    const struct decode_options *options;
    struct vmt_wants served;
    struct request request;
};

static int plan_counter(const struct vmt_counter *counter, void *context)
{
    struct planning *planning = context;
    struct request *request = &planning->request;

    if (counter->probe >= 0 &&
        !vmt_wants_any(vmt_wants_without(counter->wants, planning->served)) &&
        vmt_selection_has(planning->options->selection, counter->name)) {
        request->probes |= 1U << counter->probe;
        request->asked = vmt_wants_without(request->asked, counter->wants);
    }
    return 0;
}

static uint64_t modes_of(const struct decode_options *options)
{
    return (options->by & BY_FUNCTION ? VMT_WANT(BY_FUNCTION) : 0) |
           (options->by & BY_LINE ? VMT_WANT(BY_LINE) : 0) |
           (options->by & BY_DETAIL ? VMT_WANT(BY_DETAIL) : 0) |
           (options->by & BY_STACK ? VMT_WANT(BY_STACK) : 0) |
           (options->by & BY_THREAD ? VMT_WANT(BY_THREAD) : 0) |
           (options->pools_threads ? VMT_WANT(POOL_THREADS) : 0) |
           (options->regions ? VMT_WANT(REGIONS) : 0);
}

/* Those of our own wants that the binary serves, by its numbers. */
static struct vmt_wants if_served(struct vmt_wants served, const struct vmt_layout *layout,
                                  uint64_t wants)
{
    return vmt_wants_common(served,
                            vmt_wants_translate(&vmt_builtin_layout, VMT_WANTS_OF(wants), layout));
}

/* LIGHT stands for these. An interpreter that lacks it keeps exact rows, and has no bursts. */
static void lighten(struct planning *planning, const struct vmt_layout *layout)
{
    struct vmt_wants light = if_served(planning->served, layout, VMT_WANT(LIGHT));
    uint64_t replaced =
        VMT_WANTS_IN_BURSTS | (vmt_wants_any(light) ? VMT_WANTS_ROWS | VMT_WANTS_THINNED : 0);
    struct vmt_wants *asked = &planning->request.asked;

    *asked = vmt_wants_union(
        vmt_wants_without(*asked, if_served(planning->served, layout, replaced)), light);
}

struct vmt_wants plan_served(const struct decode_options *options, const struct vmt_layout *layout,
                             struct vmt_wants served)
{
    if (!options->is_light || vmt_wants_any(if_served(served, layout, VMT_WANT(LIGHT))))
        return served;
    return vmt_wants_without(served, if_served(served, layout, VMT_WANTS_IN_BURSTS));
}

struct request plan_request(const struct decode_options *options, const struct vmt_layout *layout)
{
    struct planning planning = {
        options, vmt_layout_wants(layout, VMT_WANT_IS_SERVED), {.probes = 0}};
    struct request *request = &planning.request;
    /* Rare events cost nothing, and give each process a block that names its script. */
    uint64_t extras = modes_of(options) | (options->per_event ? VMT_WANT(RARE) : 0);

    request->selected = request->asked =
        vmt_wants_common(planning.served, vmt_selection_wants(options->selection, layout));
    if (options->per_event)
        vmt_counters_list(layout, false, plan_counter, &planning);
    request->needs_blocks = vmt_wants_any(request->asked);
    if (vmt_wants_any(request->selected))
        request->asked =
            vmt_wants_union(request->asked, if_served(planning.served, layout, extras));
    if (options->regions && vmt_selection_samples(options->selection, NULL)) {
        request->asked = vmt_wants_union(
            request->asked, if_served(planning.served, layout, VMT_WANT(REGION_NAMES)));
        request->needs_blocks = vmt_wants_any(request->asked);
    }
    if (request->needs_blocks && !options->per_event)
        request->selected = request->asked;
    if (options->is_light)
        lighten(&planning, layout);
    request->parts =
        VMT_PART(MAIN) | (options->regions ? VMT_PART(REGIONS) : 0) |
        (options->by & BY_SITES || vmt_selection_has(options->selection, KIND_LIVE_BYTES)
             ? VMT_PART(ROWS)
             : 0) |
        (vmt_wants_has(&request->asked, layout->header->opcodes_want) ? VMT_PART(PAIRS) : 0);
    return *request;
}

size_t plan_buffer(uint32_t parts, size_t processes)
{
    size_t each = (parts & (VMT_PART(ROWS) | VMT_PART(REGIONS)) ? 64 : 16) * MEGABYTE;

    if (parts == VMT_PART(MAIN))
        return 16 * MEGABYTE;
    return processes ? MIN(processes * each, 128 * MEGABYTE) : 128 * MEGABYTE;
}
