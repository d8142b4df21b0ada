#include "agent/sandbox.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/audit.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/array.h"
#include "base/proc.h"
#include "seccomp.h"

#include "seccomp.skel.h"

#if defined(__x86_64__)
#define OUR_ARCH AUDIT_ARCH_X86_64
#else
#define OUR_ARCH AUDIT_ARCH_AARCH64
#endif

#define CALL(name, ...)                                                                            \
    {                                                                                              \
        SYS_##name, OUR_ARCH, 0,                                                                   \
        {                                                                                          \
            __VA_ARGS__                                                                            \
        }                                                                                          \
    }
#define FROM_FILE (MAP_PRIVATE | MAP_FIXED | MAP_DENYWRITE)

/* What CPython needs to read the script, and the C library to load the agent. */
static const struct seccomp_data needed[] = {
    CALL(openat, (__u32)AT_FDCWD, 1, O_RDONLY | O_CLOEXEC),
    CALL(fstat, 3),
    CALL(newfstatat, 3, 1, 1, AT_EMPTY_PATH),
    CALL(lseek, 3, 0, SEEK_CUR),
    CALL(read, 3, 1, 1),
    CALL(close, 3),
    CALL(mmap, 1, 1, PROT_READ | PROT_EXEC, FROM_FILE, 3),
    CALL(mmap, 1, 1, PROT_READ | PROT_WRITE, FROM_FILE, 3),
    CALL(mprotect, 1, 1, PROT_READ),
    CALL(readlinkat, (__u32)AT_FDCWD, 1, 1, 1),
    CALL(prlimit64, 0, RLIMIT_LOCKS, 0, 1),
};

struct machine {
    __u32 a, x, memory[BPF_MEMWORDS];
};

static __u32 load(const struct machine *machine, const struct sock_filter *step,
                  const struct seccomp_data *call)
{
    __u32 word = 0;

    if (BPF_MODE(step->code) == BPF_ABS && step->k <= sizeof(*call) - sizeof(word))
        memcpy(&word, (const char *)call + step->k, sizeof(word));
    else if (BPF_MODE(step->code) == BPF_MEM)
        word = machine->memory[step->k % BPF_MEMWORDS];
    else
        word = BPF_MODE(step->code) == BPF_LEN ? sizeof(*call) : step->k;
    return word;
}

static __u32 distance(const struct sock_filter *step, __u32 a, __u32 operand)
{
    switch (BPF_OP(step->code)) {
    case BPF_JA:
        return step->k;
    case BPF_JEQ:
        return a == operand ? step->jt : step->jf;
    case BPF_JGT:
        return a > operand ? step->jt : step->jf;
    case BPF_JGE:
        return a >= operand ? step->jt : step->jf;
    default:
        return a & operand ? step->jt : step->jf;
    }
}

/* Runs classic BPF. Arithmetic other than a mask, which no filter library writes, refuses. */
static bool allows(const struct sock_filter *steps, size_t count, const struct seccomp_data *call)
{
    struct machine machine = {0};

    for (size_t at = 0; at < count; at++) {
        const struct sock_filter *step = &steps[at];
        __u32 operand = BPF_SRC(step->code) == BPF_X ? machine.x : step->k;
        unsigned kind = BPF_CLASS(step->code);

        if (kind == BPF_LD || kind == BPF_LDX) {
            *(kind == BPF_LD ? &machine.a : &machine.x) = load(&machine, step, call);
        } else if (kind == BPF_ST || kind == BPF_STX) {
            machine.memory[step->k % BPF_MEMWORDS] = kind == BPF_ST ? machine.a : machine.x;
        } else if (kind == BPF_JMP) {
            at += distance(step, machine.a, operand);
        } else if (kind == BPF_MISC) {
            machine.a = machine.x = BPF_MISCOP(step->code) == BPF_TAX ? machine.a : machine.x;
        } else if (kind == BPF_ALU && BPF_OP(step->code) == BPF_AND) {
            machine.a &= operand;
        } else {
            __u32 action =
                (BPF_RVAL(step->code) == BPF_A ? machine.a : step->k) & SECCOMP_RET_ACTION_FULL;

            return kind == BPF_RET && (action == SECCOMP_RET_ALLOW || action == SECCOMP_RET_LOG);
        }
    }
    return false;
}

/* -1 for strict mode, or where the kernel does not say. */
static long filters_of(pid_t thread)
{
    char value[16];

    if (proc_field(thread, "status", "Seccomp:", value, sizeof(value)) || value[0] == '0')
        return 0;
    if (value[0] == '1' || proc_field(thread, "status", "Seccomp_filters:", value, sizeof(value)))
        return -1;
    return strtol(value, NULL, 10);
}

static int note_filters(pid_t thread, void *most)
{
    long filters = filters_of(thread);

    *(long *)most = MAX(*(long *)most, filters);
    return filters < 0 ? -ENOTRECOVERABLE : 0;
}

static bool copy_filters(const struct seccomp_bpf *copier, pid_t pid)
{
    union bpf_iter_link_info which;
    LIBBPF_OPTS(bpf_iter_attach_opts, options, .link_info = &which, .link_info_len = sizeof(which));
    struct bpf_link *link;
    char nothing;
    bool copied;
    int fd;

    memset(&which, 0, sizeof(which));
    which.task.pid = (__u32)pid;
    link = bpf_program__attach_iter(copier->progs.copy_filters, &options);
    fd = link ? bpf_iter_create(bpf_link__fd(link)) : -1;
    copied = fd >= 0 && read(fd, &nothing, 1) == 0;
    if (fd >= 0)
        close(fd);
    bpf_link__destroy(link);
    return copied && copier->bss->filters.used && !copier->bss->filters.incomplete;
}

static int check_filters(const struct seccomp_filters *filters)
{
    for (size_t at = 0; at < filters->used; at += 1 + filters->steps[at].k) {
        for (size_t call = 0; call < ARRAY_LENGTH(needed); call++) {
            if (!allows(&filters->steps[at + 1], filters->steps[at].k, &needed[call]))
                return -ENOTRECOVERABLE;
        }
    }
    return 0;
}

int sandbox_check(pid_t pid)
{
    struct seccomp_bpf *copier;
    long most = 0;
    int err = proc_visit_threads(pid, note_filters, &most);

    if (err || !most)
        return err;
    copier = seccomp_bpf__open();
    err = copier && !seccomp_bpf__load(copier) && copy_filters(copier, pid)
              ? check_filters(&copier->bss->filters)
              : -ENOKEY;
    seccomp_bpf__destroy(copier);
    return err;
}
