#include "target/mark.h"

#include <errno.h>
#include <sys/resource.h>
#include <unistd.h>

#include <vmtally/protocol.h>

#include "base/proc.h"
#include "base/text.h"

/* /proc shows everyone's limits; prlimit() only our own user's. */
static int note_follows(pid_t pid, void *context)
{
    unsigned *used = context;
    char value[32];
    uint64_t limit;

    if (!proc_field(pid, "limits", "Max file locks", value, sizeof(value)) &&
        text_parse_count(value, &limit) && VMT_IS_MARK(limit))
        *used |= VMT_MARK_FOLLOWS(limit);
    return 0;
}

int mark_choose_follow(void)
{
    /* Collectors that start together see the same free ones, so each begins elsewhere. */
    int first = getpid() % VMT_FOLLOWS;
    unsigned used = 0;

    proc_visit(note_follows, &used);
    for (int i = 0; i < VMT_FOLLOWS; i++) {
        int follow = (first + i) % VMT_FOLLOWS;

        if (!(used & 1U << follow))
            return follow;
    }
    return first;
}

bool mark_has(pid_t pid, int follow)
{
    unsigned follows = 0;

    note_follows(pid, &follows);
    return follows & 1U << follow;
}

int mark_add(pid_t pid, int follow, uint32_t wants)
{
    struct rlimit limit;

    if (prlimit(pid, RLIMIT_LOCKS, NULL, &limit))
        return -errno;
    if (!VMT_IS_MARK(limit.rlim_cur))
        limit.rlim_cur = 0;
    limit.rlim_cur |= VMT_MARK(1U << follow, wants);
    return prlimit(pid, RLIMIT_LOCKS, &limit, NULL) ? -errno : 0;
}
