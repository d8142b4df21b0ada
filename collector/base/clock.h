/* The clock that BPF programs and the VM read too. */
#ifndef BASE_CLOCK_H
#define BASE_CLOCK_H

#include <limits.h>
#include <stdint.h>
#include <time.h>

#define MILLISECOND 1000000ULL
#define SECOND (1000 * MILLISECOND)
#define NEVER UINT64_MAX

static inline uint64_t clock_ns_of(struct timespec time)
{
    return (uint64_t)time.tv_sec * SECOND + (uint64_t)time.tv_nsec;
}

static inline uint64_t clock_read(clockid_t clock)
{
    struct timespec now;

    clock_gettime(clock, &now);
    return clock_ns_of(now);
}

static inline uint64_t clock_now(void)
{
    return clock_read(CLOCK_MONOTONIC);
}

/* The CPU time of the calling thread. */
static inline uint64_t clock_own_cpu(void)
{
    return clock_read(CLOCK_THREAD_CPUTIME_ID);
}

static inline uint64_t clock_earlier(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

/* From a timeout as poll() takes it to a deadline, and back. */
static inline uint64_t clock_deadline(int timeout_ms)
{
    return timeout_ms < 0 ? NEVER : clock_now() + (uint64_t)timeout_ms * MILLISECOND;
}

static inline struct timespec clock_until(uint64_t deadline)
{
    uint64_t ns = deadline - clock_earlier(deadline, clock_now());

    return (struct timespec){(time_t)(ns / SECOND), (long)(ns % SECOND)};
}

static inline int clock_timeout(uint64_t deadline)
{
    uint64_t now = clock_now();

    if (deadline == NEVER)
        return -1;
    return deadline > now ? (int)clock_earlier((deadline - now - 1) / MILLISECOND + 1, INT_MAX) : 0;
}

#endif
