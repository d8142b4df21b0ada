#include "attach/loader.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "base/array.h"
#include "base/message.h"

#define KERNEL_BTF "/sys/kernel/btf/vmlinux"

static int print_log(enum libbpf_print_level level, const char *format, va_list arguments)
    PRINTF_LIKE(2, 0);

static int print_log(enum libbpf_print_level level, const char *format, va_list arguments)
{
    return level == LIBBPF_DEBUG ? 0 : vfprintf(stderr, format, arguments);
}

void loader_set_log(bool verbose)
{
    libbpf_set_print(verbose ? print_log : NULL);
}

/* libbpf's own trial can raise our limit on locked memory, which COMMAND would inherit. */
bool loader_can_load(void)
{
    static const struct bpf_insn nothing[] = {{.code = BPF_ALU64 | BPF_MOV | BPF_K},
                                              {.code = BPF_JMP | BPF_EXIT}};
    union bpf_attr program;
    int fd;

    memset(&program, 0, sizeof(program));
    program.prog_type = BPF_PROG_TYPE_KPROBE;
    program.insns = (uintptr_t)nothing;
    program.insn_cnt = ARRAY_LENGTH(nothing);
    program.license = (uintptr_t)"Dual MIT/GPL";
    fd = (int)syscall(SYS_bpf, BPF_PROG_LOAD, &program, sizeof(program));
    return fd >= 0 && !close(fd) && !access(KERNEL_BTF, R_OK);
}

/* With CONFIG_HARDENED_USERCOPY such a read took a lock that the interrupted code might hold, from
 * Linux 5.19 until "mm: Fix copy_from_user_nofault()". Debian's release leaves out the patch level.
 */
bool loader_kernel_can_hang(const char *release, const char *version)
{
    static const char *const ranges[][2] = {{"5.19", "6.1.36"}, {"6.2", "6.3.10"}};
    const char *debian = strstr(version, " Debian "),
               *number = debian ? debian + strlen(" Debian ") : release;

    for (size_t i = 0; i < ARRAY_LENGTH(ranges); i++) {
        if (strverscmp(number, ranges[i][0]) >= 0 && strverscmp(number, ranges[i][1]) < 0)
            return true;
    }
    return false;
}

int loader_check_kernel(void)
{
    struct utsname system = {0};

    uname(&system);
    if (!loader_kernel_can_hang(system.release, system.version) ||
        getenv("VMTALLY_KERNEL_IS_FIXED"))
        return 0;
    return message_error(
        -ENOTSUP,
        "sampling can hang Linux %s; use 6.1.36, or 6.3.10 or later. If yours has the "
        "kernel's commit d319f344561d, set VMTALLY_KERNEL_IS_FIXED=1",
        system.release);
}

int loader_explain(int error)
{
    if (error == -EPERM || (error == -EACCES && geteuid() != 0))
        return message_error(
            error, "no permission to load BPF programs; run vmtally with sudo, or "
                   "see `vmtally doctor` for the capabilities that it needs. " WITHOUT_BPF);
    if (error == -ENOMEM || error == -E2BIG)
        return message_error(error, "the kernel has no memory for the BPF maps; try a smaller "
                                    "--buffer, or raise the memory limit of our cgroup");
    if (access(KERNEL_BTF, R_OK))
        return message_error(error, "cannot read " KERNEL_BTF "; mount /sys, or use a kernel with "
                                    "CONFIG_DEBUG_INFO_BTF");
    return message_error(error,
                         "the kernel refused our BPF programs: %s; vmtally needs Linux 6.1 or "
                         "later. Run `vmtally doctor`, or add --verbose",
                         strerror(-error));
}

uint64_t loader_skipped_runs(const struct bpf_object *object)
{
    struct bpf_program *program;
    uint64_t runs = 0;

    bpf_object__for_each_program (program, object) {
        struct bpf_prog_info info = {0};
        __u32 size = sizeof(info);

        if (bpf_program__type(program) == BPF_PROG_TYPE_RAW_TRACEPOINT &&
            bpf_program__autoload(program) &&
            !bpf_obj_get_info_by_fd(bpf_program__fd(program), &info, &size))
            runs += info.recursion_misses;
    }
    return runs;
}
