#include "runtime/wants.h"

#include <sys/resource.h>

#include "runtime/probes.h"

_Static_assert(VMT_WANT_COUNT <= VMT_WANTS_LIMIT, "too many wants");
_Static_assert(VMT_WANT_BIT_STACK == VMT_MARK_WANT_COUNT - 1, "the mark fixes the first wants");

static struct {
    struct vmt_wants api_wants;
    bool in_stats_region;
    bool in_burst;
    uint64_t mark;
} process;

/* Read once, at load: the C library has just made the same system call, whereas later the program
 * may have forbidden it. */
__attribute__((constructor)) static void read_mark(void)
{
    struct rlimit limit;

    if (getrlimit(RLIMIT_LOCKS, &limit) == 0 && VMT_IS_MARK(limit.rlim_cur))
        process.mark = limit.rlim_cur;
}

static void make_stale(void)
{
    static uint16_t changes;

    /* Back to 0 when nothing is wanted, which is the cheapest to poll. */
    changes = changes == UINT16_MAX ? 1 : changes + 1;
    __atomic_store_n(&vmt_semaphores[VMT_SEMAPHORE_API],
                     vmt_wants_any(process.api_wants) || process.in_burst ? changes : 0,
                     __ATOMIC_RELAXED);
}

void vmt_set_api_wants(struct vmt_wants wants, bool in_stats_region)
{
    process.api_wants = wants;
    process.in_stats_region = in_stats_region;
    make_stale();
}

void vmt_set_burst(bool on)
{
    process.in_burst = on;
    make_stale();
}

struct vmt_wants vmt_api_wants(void)
{
    return process.api_wants;
}

bool vmt_in_stats_region(void)
{
    return process.in_stats_region;
}

static void add_raised(struct vmt_wants *wants, const uint16_t *semaphores, unsigned count)
{
    for (unsigned want = 0; want < count; want++) {
        if (semaphores[want])
            vmt_wants_add(wants, want);
    }
}

struct vmt_wants vmt_wants_asked(const uint16_t *seen)
{
    struct vmt_wants wants = process.api_wants;

    add_raised(&wants, seen + VMT_SEMAPHORE_WANTS, VMT_WANT_COUNT);
#define ADD_GROUP(ID, name, group) wants.words[0] |= seen[VMT_SEMAPHORE_GROUP_##ID] ? (group) : 0;
    VMT_WANT_GROUPS(ADD_GROUP)
    for (int follow = 0; follow < VMT_FOLLOWS; follow++) {
        if (!seen[VMT_SEMAPHORE_FOLLOWS + follow] ||
            !(VMT_MARK_FOLLOWS(process.mark) >> follow & 1))
            continue;
        wants.words[0] |= VMT_MARK_WANTS(process.mark);
        add_raised(&wants, vmt_followed_semaphores[follow], VMT_WANT_COUNT);
    }
    if (VMT_WANTED(&wants, BY_STACK))
        vmt_wants_add(&wants, VMT_WANT_BIT_BY_LINE);
    if (vmt_wants_any(vmt_wants_without(wants, VMT_WANTS_OF(VMT_WANTS_MODES))))
        return wants;
    return (struct vmt_wants){{0}};
}

uint32_t vmt_probed_events(const uint16_t *seen)
{
    struct vmt_wants events = {{0}};

    add_raised(&events, seen, VMT_PROBE_EXCEPTION_ORIGIN + 1);
    return vmt_wants_mask(&events) |
           (seen[VMT_SEMAPHORE_FUNCTION_ENTRY] ? VMT_EVENTS_OF_FUNCTION_ENTRY : 0) |
           (seen[VMT_SEMAPHORE_FUNCTION_RETURN] ? VMT_EVENTS_OF_FUNCTION_RETURN : 0) |
           (seen[VMT_SEMAPHORE_LINE] ? VMT_WANT(LINE) : 0);
}
