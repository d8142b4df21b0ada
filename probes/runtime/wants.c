#include "Python.h"

#include "hits.h"
#include "probes.h"
#include "wants.h"

#include <sys/resource.h>

#define MODES (VMT_WANTS_ROWS | VMT_WANT(REGIONS) | VMT_WANT(STACK))

static struct {
    uint32_t api_wants;
    bool in_stats_region;
    uint64_t mark;
} process;

void
_PyVmtally_SetApiWants(uint32_t wants, bool in_stats_region)
{
    static uint16_t changes;
    process.api_wants = wants;
    process.in_stats_region = in_stats_region;
    // Back to 0 when nothing is wanted, which is the cheapest to poll.
    changes = changes == UINT16_MAX ? 1 : changes + 1;
    __atomic_store_n(&_PyVmtally_semaphores[SEMAPHORE_API],
                     wants ? changes : 0, __ATOMIC_RELAXED);
}

uint32_t
_PyVmtally_ApiWants(void)
{
    return process.api_wants;
}

bool
_PyVmtally_InStatsRegion(void)
{
    return process.in_stats_region;
}

static uint32_t
raised_bits(const uint16_t *semaphores, int count)
{
    uint32_t bits = 0;
    for (int i = 0; i < count; i++) {
        bits |= (uint32_t)(semaphores[i] != 0) << i;
    }
    return bits;
}

static uint32_t
marked_wants(uint32_t follows)
{
    struct rlimit limit;
    // The last mark holds on if the program itself changes the limit.
    if (follows && getrlimit(RLIMIT_LOCKS, &limit) == 0 &&
        VMT_IS_MARK(limit.rlim_cur)) {
        process.mark = limit.rlim_cur;
    }
    return VMT_MARK_FOLLOWS(process.mark) & follows
               ? VMT_MARK_WANTS(process.mark)
               : 0;
}

uint32_t
_PyVmtally_Wants(const uint16_t *seen)
{
    uint32_t wants = process.api_wants;
    wants |= raised_bits(seen + SEMAPHORE_WANTS, VMT_WANT_COUNT);
    wants |= marked_wants(raised_bits(seen + SEMAPHORE_FOLLOWS, VMT_FOLLOWS));
#define ADD_GROUP(ID, name, group) \
    wants |= seen[SEMAPHORE_GROUP_##ID] ? (group) : 0;
    VMT_WANT_GROUPS(ADD_GROUP)
    // A mode alone counts nothing.
    return wants & ~MODES ? wants : 0;
}

uint32_t
_PyVmtally_ProbedEvents(const uint16_t *seen)
{
    uint32_t events = raised_bits(seen, VMT_PROBE_EXCEPTION_ORIGIN + 1);
    events |= seen[SEMAPHORE_FUNCTION_ENTRY] ? EVENTS_OF_FUNCTION_ENTRY : 0;
    events |= seen[SEMAPHORE_FUNCTION_RETURN] ? EVENTS_OF_FUNCTION_RETURN : 0;
    events |= seen[SEMAPHORE_LINE] ? VMT_WANT(LINE) : 0;
    return events;
}
