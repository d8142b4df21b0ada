#include "sources/windows.h"

#include <stdio.h>
#include <string.h>
#include <sys/random.h>

#include "base/proc.h"

/* FNV-1a */
static uint64_t mix(uint64_t hash, const char *text)
{
    for (; *text; text++)
        hash = (hash ^ (unsigned char)*text) * 0x100000001b3ULL;
    return hash;
}

/* Stands for this boot and PID namespace. A COMMAND is one run's own, even on machines that were
 * restored from one snapshot, so it gets a random number. */
static uint64_t origin_of(const struct target_options *target)
{
    static uint64_t origin;
    char boot[64];
    uint32_t namespace;
    FILE *file;

    if (origin)
        return origin;
    file = target->command ? NULL : fopen("/proc/sys/kernel/random/boot_id", "re");
    if (file && fgets(boot, sizeof(boot), file) && !proc_pid_namespace(&namespace))
        origin = mix(namespace, boot);
    else if (getrandom(&origin, sizeof(origin), GRND_INSECURE) < 0)
        origin = (uintptr_t)&origin;
    if (file)
        fclose(file);
    return origin;
}

void windows_add_target(struct result *result, const struct target_options *target,
                        uint64_t from_ns, uint64_t to_ns)
{
    struct vmt_window window = {mix(origin_of(target), target->cgroup ?: ""), from_ns, to_ns};

    if (!target->pid_count)
        result_add_window(result, window);
    for (size_t i = 0; i < target->pid_count; i++) {
        window.source = origin_of(target) + (uint64_t)target->pids[i];
        result_add_window(result, window);
    }
    result_join_windows(result);
}
