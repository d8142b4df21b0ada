/* What the runtime and its hosts ask the C library about the process. */
#ifndef RUNTIME_SYSTEM_H
#define RUNTIME_SYSTEM_H

#include <link.h>
#include <stdbool.h>
#include <stdint.h>
#include <time.h>

/* In a library, glibc's usual kind costs a call, and that may call malloc(). */
#ifdef __GLIBC__
#define VMT_THREAD_LOCAL _Thread_local __attribute__((tls_model("initial-exec")))
#else
#define VMT_THREAD_LOCAL _Thread_local
#endif

#define VMT_MILLISECOND 1000000L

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

/* Up to `limit`, so that no rhythm of the program's is in step with ours. */
static inline uint64_t vmt_draw(int64_t now_ns, uint64_t limit)
{
    return ((uint64_t)now_ns * 0x9e3779b97f4a7c15 >> 32) * (limit + 1) >> 32;
}

uint32_t vmt_own_tid(void);

/* The program or library that has this address, and must stay loaded. The program's name is "", as
 * is that of the empty one that stands for none. */
struct dl_phdr_info vmt_object_at(const void *address);

/* Whether the address is in one of its segments that have these flags, such as PF_W. */
bool vmt_object_has(const struct dl_phdr_info *object, const void *address, unsigned flags);

/* An entry of its dynamic section, such as DT_STRSZ or DT_STRTAB; 0 or NULL if it has none. */
uintptr_t vmt_object_number(const struct dl_phdr_info *object, int tag);
const void *vmt_object_table(const struct dl_phdr_info *object, int tag);

#endif
