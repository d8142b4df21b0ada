/* Control groups of the unified hierarchy. BPF knows one by its ID, people by its path. */
#ifndef TARGET_CGROUP_H
#define TARGET_CGROUP_H

#include <limits.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "target/monitor.h"

/* `path` is a folder of the mounted hierarchy, or is as /proc/PID/cgroup gives it.
 * Reports its own failure. */
int cgroup_find(const char *path, uint64_t *id);

/* Whether the process is in that cgroup or below it. One that has ended may have been. */
bool cgroup_may_hold(uint64_t id, pid_t pid);

/* Names the cgroup that has this ID, or the process's own if the ID is 0. The process
 * may have ended; if the cgroup has gone too, and `monitor` is NULL or does not remember it,
 * the name is "cgroup:ID". */
void cgroup_name(const struct monitor *monitor, uint64_t id, pid_t pid, char name[PATH_MAX]);

#endif
