/* What loading any of our BPF objects needs. */
#ifndef ATTACH_LOADER_H
#define ATTACH_LOADER_H

#include <bpf/libbpf.h>
#include <stdbool.h>
#include <stdint.h>

/* Silences libbpf, unless `verbose`. */
void loader_set_log(bool verbose);

/* Whether we may load programs that trace, and the kernel describes its types to them. Silent. */
bool loader_can_load(void);

/* Reports why an object could not be loaded or attached, with the remedy. Returns `error`. */
int loader_explain(int error);

/* How often the kernel has skipped the object's tracepoint programs so far, as it does with one
 * that it has preempted on that CPU. */
uint64_t loader_skipped_runs(const struct bpf_object *object);

/* Whether reading a process from an interrupt or the scheduler can hang the machine, on the kernel
 * that has these two texts of uname(2). */
bool loader_kernel_can_hang(const char *release, const char *version);

/* Fails, with the remedy, on such a kernel. */
int loader_check_kernel(void);

#endif
