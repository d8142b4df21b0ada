/* What the runtime and its hosts ask the C library about the process. */
#ifndef RUNTIME_SYSTEM_H
#define RUNTIME_SYSTEM_H

#include <link.h>
#include <stdint.h>
#include <time.h>

static inline int64_t vmt_clock_ns(clockid_t clock)
{
    struct timespec now;

    clock_gettime(clock, &now);
    return (int64_t)now.tv_sec * 1000000000 + now.tv_nsec;
}

static inline int64_t vmt_now_ns(void)
{
    return vmt_clock_ns(CLOCK_MONOTONIC);
}

/* The program or library that has this address, and must stay loaded. The program's name is "", as
 * is that of the empty one that stands for none. */
struct dl_phdr_info vmt_object_at(const void *address);

#endif
