/* What seccomp.bpf.c and the collector share. */
#ifndef SECCOMP_H
#define SECCOMP_H

#include <linux/filter.h>

#define SECCOMP_STEPS_LIMIT (1 << 16) /* twice what the kernel lets one thread have */

/* The filters of a process's threads. Each is a step whose `k` is its length, and then its own. */
struct seccomp_filters {
    __u32 used;
    __u32 incomplete;
    struct sock_filter steps[SECCOMP_STEPS_LIMIT + 1 + BPF_MAXINSNS];
};

#endif
