#include "count/lateness.h"

#include "base/clock.h"

void lateness_read(struct lateness *lateness, pid_t pid)
{
    struct timespec used;
    clockid_t clock;

    /* If it has gone, the notice of its end has the time. */
    if (lateness->waiting && !clock_getcpuclockid(pid, &clock) && !clock_gettime(clock, &used))
        lateness->latest = (uint64_t)used.tv_sec * SECOND + (uint64_t)used.tv_nsec;
}

void lateness_start(struct lateness *lateness, pid_t pid)
{
    lateness_read(lateness, pid);
    lateness->started = lateness->judged = lateness->latest;
}

void lateness_end(struct lateness *lateness, uint64_t cpu_ns)
{
    if (lateness->waiting)
        lateness->latest = cpu_ns;
    lateness->waiting = false;
}

bool lateness_judge(struct lateness *lateness)
{
    bool late = lateness->latest > lateness->judged &&
                lateness->latest > lateness->started + LATENESS_LIMIT_MS * MILLISECOND;

    lateness->judged = lateness->latest;
    return late;
}
