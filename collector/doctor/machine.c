/* The kernel, and what it lets us do. */
#include "doctor/checks.h"

#include <bpf/bpf.h>
#include <bpf/btf.h>
#include <linux/capability.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "attach/links.h"
#include "base/array.h"
#include "base/proc.h"
#include "sources/counts/kernel.h"
#include "sources/trace/ring.h"
#include "target/monitor.h"

#define OLDEST_KERNEL "6.1"
#define LOCKDOWN "/sys/kernel/security/lockdown"
#define TRIAL_BYTES (1U << 20)

static const struct {
    unsigned number;
    const char *name;
} needed[] = {{CAP_BPF, "CAP_BPF"}, {CAP_PERFMON, "CAP_PERFMON"}};

struct diagnosis check_kernel(void)
{
    struct utsname system = {0};

    uname(&system);
    if (strverscmp(system.release, OLDEST_KERNEL) < 0)
        return diagnosis_make(OUTCOME_WARNING,
                              "Linux %s is older than any that vmtally is tested on; if a check "
                              "below fails, use Linux " OLDEST_KERNEL " or later",
                              system.release);
    return diagnosis_make(OUTCOME_OK, "Linux %s on %s", system.release, system.machine);
}

struct diagnosis check_btf(void)
{
    struct btf *btf = btf__load_vmlinux_btf();

    if (!btf)
        return diagnosis_make(
            OUTCOME_FAILED, "the kernel's types cannot be read from /sys/kernel/btf/vmlinux; "
                            "mount /sys, or use a kernel with CONFIG_DEBUG_INFO_BTF. " WITHOUT_BPF);
    btf__free(btf);
    return diagnosis_make(OUTCOME_OK, "the kernel describes its types");
}

struct diagnosis check_proc(void)
{
    uint32_t inode;

    if (proc_pid_namespace(&inode))
        return diagnosis_make(OUTCOME_FAILED, "/proc does not show our PID namespace; mount it "
                                              "afresh, as `unshare --mount-proc` does");
    return diagnosis_make(OUTCOME_OK, "it shows our PID namespace");
}

static bool in_user_namespace(void)
{
    char map[64];

    return !proc_field(getpid(), "uid_map", "", map, sizeof(map)) && !strstr(map, " 4294967295");
}

/* Capabilities only explain a refusal: they do not tell whether there will be one. */
static struct diagnosis explain_refusal(void)
{
    char missing[64] = "";

    if (in_user_namespace())
        return diagnosis_make(OUTCOME_FAILED,
                              "a user namespace cannot load BPF programs; run vmtally on the host, "
                              "from where it can watch processes in here. " WITHOUT_BPF);
    for (size_t i = 0; !proc_has_capability(CAP_SYS_ADMIN) && i < ARRAY_LENGTH(needed); i++) {
        size_t used = strlen(missing);

        if (!proc_has_capability(needed[i].number))
            snprintf(missing + used, sizeof(missing) - used, "%s%s", used ? " and " : "",
                     needed[i].name);
    }
    if (missing[0])
        return diagnosis_make(
            OUTCOME_FAILED,
            "BPF programs may not be loaded; run vmtally with sudo, or give it %s. " WITHOUT_BPF,
            missing);
    return diagnosis_make(OUTCOME_FAILED,
                          "the kernel refuses tracing programs in spite of our capabilities; let "
                          "the seccomp filter or security module allow bpf(), or use a kernel "
                          "with CONFIG_BPF_EVENTS. " WITHOUT_BPF);
}

struct diagnosis check_privileges(void)
{
    if (libbpf_probe_bpf_prog_type(BPF_PROG_TYPE_KPROBE, NULL) <= 0)
        return explain_refusal();
    if (!proc_has_capability(CAP_SYS_PTRACE))
        return diagnosis_make(OUTCOME_WARNING,
                              "BPF programs may be loaded, but other users' processes are out of "
                              "reach; run vmtally with sudo, or give it CAP_SYS_PTRACE");
    return diagnosis_make(OUTCOME_OK, "BPF programs may be loaded, and any process inspected");
}

/* The file says "none [integrity] confidentiality", if securityfs is mounted. */
static const char *lockdown_mode(char *line, int size)
{
    FILE *file = fopen(LOCKDOWN, "re");
    char *mode = file && fgets(line, size, file) ? strchr(line, '[') : NULL;

    if (file)
        fclose(file);
    if (!mode)
        return "not stated";
    mode[strcspn(mode, "]")] = '\0';
    return mode + 1;
}

struct diagnosis check_lockdown(void)
{
    char line[128];
    const char *mode = lockdown_mode(line, sizeof(line));

    if (libbpf_probe_bpf_helper(BPF_PROG_TYPE_KPROBE, BPF_FUNC_probe_read_kernel, NULL) <= 0)
        return diagnosis_make(OUTCOME_FAILED,
                              "BPF may not read kernel memory (mode: %s); boot with "
                              "lockdown=integrity instead, or use --no-bpf",
                              mode);
    return diagnosis_make(OUTCOME_OK, "BPF may read kernel memory (mode: %s)", mode);
}

struct diagnosis check_uprobes(void)
{
    bool multi = link_multi_works(), perf = link_perf_works();

    if (multi && perf)
        return diagnosis_make(OUTCOME_OK, "multi-uprobe links and perf events both work");
    if (perf)
        return diagnosis_make(OUTCOME_OK, "perf events work (detaching is quicker with the "
                                          "multi-uprobe links of newer kernels)");
    if (multi)
        return diagnosis_make(OUTCOME_WARNING,
                              "only multi-uprobe links work, so a child forked under -p stays "
                              "switched on; run vmtally with sudo, or give it CAP_SYS_ADMIN");
    return diagnosis_make(OUTCOME_FAILED,
                          "neither multi-uprobe links nor perf events work; run vmtally with sudo "
                          "or CAP_SYS_ADMIN, with /sys mounted, on a kernel with "
                          "CONFIG_UPROBE_EVENTS");
}

static int load_programs(void *context)
{
    const struct kernel_plan counting = {
        .buffer_bytes = TRIAL_BYTES, .per_event = true, .has_cgroup = true};
    const struct ring_plan tracing = {.with_stack = true, .bytes = TRIAL_BYTES};
    struct kernel *kernel = NULL;
    struct ring *ring = NULL;
    int err = kernel_open(&counting, &kernel);

    (void)context;
    if (!err)
        err = ring_open(&tracing, &ring);
    ring_close(ring);
    kernel_close(kernel, false);
    return err;
}

struct diagnosis check_programs(void)
{
    return diagnosis_from(load_programs, NULL, "the verifier accepts those that count and trace");
}

struct diagnosis check_discovery(void)
{
    static const struct target_options everyone = {.all = true};
    struct monitor *monitor = monitor_open(&everyone, NULL, NULL);

    if (!monitor)
        return diagnosis_make(
            OUTCOME_WARNING, "this kernel does not tell of new mappings, so an unknown interpreter "
                             "can be missed, and every result says so; try another kernel");
    monitor_close(monitor);
    return diagnosis_make(OUTCOME_OK, "an unknown interpreter is noticed as it is loaded");
}
